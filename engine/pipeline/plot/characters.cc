#include "engine/pipeline/plot/characters.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>

namespace weir::pipeline {

std::u32string PrintableCharacters(std::string_view text) {
  std::u32string characters;
  while (!text.empty()) {
    utf8proc_int32_t code = 0;
    const utf8proc_ssize_t size = utf8proc_iterate(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
    const bool printable = size > 0 && utf8proc_category(code) != UTF8PROC_CATEGORY_CC &&
                           utf8proc_category(code) != UTF8PROC_CATEGORY_CN;
    characters += printable ? static_cast<char32_t>(code) : U'\ufffd';
    text.remove_prefix(std::max<utf8proc_ssize_t>(size, 1));
  }
  return characters;
}

void AppendCharacter(char32_t character, std::string& out) {
  std::array<utf8proc_uint8_t, 4> bytes;
  out.append(reinterpret_cast<const char*>(bytes.data()),
             utf8proc_encode_char(static_cast<utf8proc_int32_t>(character), bytes.data()));
}

}  // namespace weir::pipeline
