#pragma once

// Numbers to and from text, as CAST spells them. Parsing allows spaces around a number, a plus
// sign, an exponent, and underscores between digits.

#include <optional>

#include "engine/table/expression/per_value.h"

namespace weir::scalar {

// Rounds to `scale` places. Gives nothing if that takes more than 38 digits.
std::optional<Int128> ParseDecimal(Text text, int scale);
// The same with no places, but it also reads 0x1F and 0b11.
std::optional<Int128> ParseInteger(Text text);
template <class Floating>
std::optional<Floating> ParseFloating(Text text);
std::optional<bool> ParseBoolean(Text text);

// With zeros in front, to have at least `width` digits.
void AppendInteger(TextWriter& out, int64_t value, int width = 1);
void AppendDecimal(TextWriter& out, Int128 value, int precision, int scale);
// With the fewest digits that read back as the same value.
template <class Floating>
void AppendFloating(TextWriter& out, Floating value);

// For messages.
std::string DecimalToString(Int128 value, int scale = 0);
std::string FloatingToString(double value);

}  // namespace weir::scalar
