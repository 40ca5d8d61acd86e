#include "engine/sql/syntax/unicode.h"

#include <utf8proc.h>

#include <cstdint>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace weir::sql {
namespace {

struct Character {
  int32_t code;  // Negative for a stray byte.
  size_t size;
};

Character First(std::string_view text) {
  int32_t code = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                     static_cast<utf8proc_ssize_t>(text.size()), &code);
  return size > 0 ? Character{code, static_cast<size_t>(size)} : Character{-1, 1};
}

// Those that reorder text count, since they would move a table's other cells.
bool IsControl(int32_t code) {
  return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

size_t ValidPrefix(std::string_view text) {
  size_t at = 0;
  while (at < text.size()) {
    const Character next = First(text.substr(at));
    if (next.code < 0) break;
    at += next.size;
  }
  return at;
}

std::string Printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const auto [code, size] = First(text);
    if (code == '\n' || code == '\t' || code == '\r') {
      out += code == '\n' ? "\\n" : code == '\t' ? "\\t" : "\\r";
    } else if (code >= 0 && !IsControl(code)) {
      out += text.substr(0, size);
    } else if (size == 1) {
      absl::StrAppendFormat(&out, "\\x%02x", static_cast<uint8_t>(text[0]));
    } else {
      absl::StrAppendFormat(&out, "\\u%04x", code);
    }
    text.remove_prefix(size);
  }
  return out;
}

size_t DisplayWidth(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) {
    const auto [code, size] = First(text);
    width += code < 0 ? 1 : utf8proc_charwidth(code);
    text.remove_prefix(size);
  }
  return width;
}

std::string Shorten(std::string_view text, size_t width) {
  if (DisplayWidth(text) <= width) return std::string(text);
  size_t end = 0;
  for (size_t used = 0;;) {
    const size_t size = First(text.substr(end)).size;
    used += DisplayWidth(text.substr(end, size));
    if (used >= width) return absl::StrCat(text.substr(0, end), "…");
    end += size;
  }
}

}  // namespace weir::sql
