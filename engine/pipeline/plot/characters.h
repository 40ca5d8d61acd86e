#pragma once

#include <string>
#include <string_view>

namespace weir::pipeline {

// The characters of UTF-8 `text`. Controls and bad bytes, which XML cannot hold, become U+FFFD.
std::u32string PrintableCharacters(std::string_view text);

void AppendCharacter(char32_t character, std::string& out);

}  // namespace weir::pipeline
