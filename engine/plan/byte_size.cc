#include "engine/plan/byte_size.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

namespace weir {

constexpr std::string_view kUnitLetters = "KMGTP";

absl::StatusOr<int64_t> ParseByteSize(std::string_view text) {
  const std::string upper = absl::AsciiStrToUpper(text);
  std::string_view number = absl::StripSuffix(upper, "B");
  const bool needs_unit = absl::ConsumeSuffix(&number, "I");
  const size_t unit = number.empty() ? std::string_view::npos : kUnitLetters.find(number.back());
  const bool has_unit = unit != std::string_view::npos;
  if (has_unit) number.remove_suffix(1);
  number = absl::StripAsciiWhitespace(number);
  double value = 0;
  if ((needs_unit && !has_unit) ||
      number.find_first_not_of("0123456789.") != std::string_view::npos ||
      !absl::SimpleAtod(number, &value)) {
    return absl::InvalidArgumentError(
        absl::StrCat("'", text, "' is not a size; write one like 512MiB or 2GiB"));
  }
  if (has_unit) value = std::ldexp(value, 10 * static_cast<int>(unit + 1));
  if (value >= 0x1p63)
    return absl::InvalidArgumentError(absl::StrCat("'", text, "' is too large a size"));
  return static_cast<int64_t>(value);
}

std::string FormatByteSize(int64_t bytes) {
  if (bytes < 1024) return absl::StrCat(bytes, " B");
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1023.95 && unit + 1 < kUnitLetters.size(); ++unit) value /= 1024;
  const std::string number = absl::StrFormat("%.1f", value);
  return absl::StrFormat("%s %ciB", absl::StripSuffix(number, ".0"), kUnitLetters[unit]);
}

}  // namespace weir
