#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace weir::sql {

// The size of the longest prefix that is valid UTF-8.
size_t ValidPrefix(std::string_view text);

// With control characters, and bytes that are not UTF-8, written as escapes.
std::string Printable(std::string_view text);

// The cells of a terminal that printable text takes.
size_t DisplayWidth(std::string_view text);

// Printable text cut to `width` cells, with an ellipsis if something is left out.
std::string Shorten(std::string_view text, size_t width);

}  // namespace weir::sql
