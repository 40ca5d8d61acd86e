#pragma once

// Single values of text formats: what a text could be, and its value as one of those.

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/formats/format.h"

namespace weir {

// Those that a CSV reader tries.
inline constexpr std::string_view kUsualDelimiters = ",;\t|";

// How a file spells numbers and times, where options or its dialect say so.
struct Spelling {
  static absl::StatusOr<Spelling> From(const FormatOptions& options);

  bool HasFormats() const { return !date_format.empty() || !timestamp_format.empty(); }

  char decimal_point = '.';
  char thousands = 0;
  bool may_have_decimal_commas = false;
  std::string date_format;
  std::string timestamp_format;
};

// The strict readings that inference chooses from, the narrowest first. None loses what a text
// says: 007 is not a kInteger, and 2^53 + 1 is not a kDouble.
enum class Kind : uint8_t {
  kBoolean,
  kInteger,
  kHugeInteger,
  kDouble,
  kCommaDouble,    // 1,5
  kFormattedDate,  // These three follow the options dateformat and timestampformat.
  kFormattedTimestamp,
  kFormattedZonedTimestamp,
  kDate,
  kTimestamp,
  kZonedTimestamp,
  kDayFirstDate,  // 31/01/2024
  kDayFirstTimestamp,
  kMonthFirstDate,
  kMonthFirstTimestamp,
  kTime,
  kGroupedNumber,  // 1,234.5: never chosen, but it casts doubt on kCommaDouble.
  kList,
  kStruct,
  kText,
  kDeclared,  // Any usual spelling of the column's type.
};

using Kinds = uint32_t;
constexpr Kinds Bit(Kind kind) { return Kinds{1} << static_cast<int>(kind); }
inline constexpr Kinds kScalarKinds = Bit(Kind::kList) - 1;
inline constexpr Kinds kPlainNumbers =
    Bit(Kind::kInteger) | Bit(Kind::kHugeInteger) | Bit(Kind::kDouble);

// Those of the scalar `candidates` that `text` can be read as.
Kinds Classify(std::string_view text, Kinds candidates, const Spelling& spelling);
// REQUIRES: `kind` is scalar.
TypeRef TypeOfKind(Kind kind);

// The start of a value's first line, for a message.
std::string Excerpt(std::string_view text);

// "NA" and the like, which mean null among values of an inferred type.
bool IsNullWord(std::string_view text);

// Puts the value at `out`, where there is room for 16 bytes. A boolean is one byte.
// REQUIRES: `type` has a fixed width, and is that of `kind` unless that is kDeclared.
bool ParseCell(std::string_view text, Kind kind, const arrow::DataType& type,
               const Spelling& spelling, void* out);

// The commonest case of the above, for inner loops: a kInteger of at most 18 digits.
inline bool ParseShortInteger(std::string_view text, int64_t& out) {
  const bool negative = text.starts_with('-');
  text.remove_prefix(negative ? 1 : 0);
  if (text.empty() || text.size() > 18 || (text[0] == '0' && text.size() > 1)) return false;
  int64_t value = 0;
  for (const char c : text) {
    const auto digit = static_cast<unsigned char>(c - '0');
    if (digit > 9) return false;
    value = (value * 10) + digit;
  }
  out = negative ? -value : value;
  return true;
}

}  // namespace weir
