#pragma once

// The C++ types in which scalar functions see SQL's values, and how they fail.

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"

namespace weir::scalar {

using Int128 = __int128;  // A decimal, without its point.
using Text = std::string_view;

struct Blob {
  Text bytes;
};
struct Date {
  int32_t days;
};
struct Time {
  int64_t micros;
};
// With or without a zone, since the only zone is UTC.
struct Timestamp {
  int64_t micros;
};
struct Interval {
  int32_t months = 0;
  int32_t days = 0;
  int64_t nanos = 0;
};

inline constexpr int kMaxPrecision = 38;
inline constexpr std::array<Int128, kMaxPrecision + 1> kPowersOfTen = [] {
  std::array<Int128, kMaxPrecision + 1> powers{1};
  for (size_t i = 1; i < powers.size(); ++i) powers[i] = powers[i - 1] * 10;
  return powers;
}();

inline bool FitsInt64(Int128 value) { return value == static_cast<int64_t>(value); }
inline bool FitsPrecision(Int128 value, int precision) {
  return value < kPowersOfTen[precision] && value > -kPowersOfTen[precision];
}

// Rounds halves away from zero. REQUIRES: `divisor` is positive.
inline Int128 DivideRounding(Int128 value, Int128 divisor) {
  const Int128 quotient = FitsInt64(value) && FitsInt64(divisor)
                              ? static_cast<int64_t>(value) / static_cast<int64_t>(divisor)
                              : value / divisor;
  const Int128 rest = value - quotient * divisor;
  return quotient + (rest >= divisor - rest) - (-rest >= divisor + rest);
}

// Guarded() makes it a status, where the functions of expression.h and evaluator.h return.
class ExpressionError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The parts come by value, so that a loop that may fail can keep them in registers.
template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void Fail(Parts... parts) {  // NOLINT(performance-*)
  throw ExpressionError(absl::StrCat(parts...));
}

template <class Body>
auto Guarded(Body body) -> absl::StatusOr<decltype(body())> {
  try {
    return body();
  } catch (const ExpressionError& error) {
    return absl::InvalidArgumentError(error.what());
  }
}

// In quotes, and cut short if it is long. For messages.
std::string Quote(Text text);

}  // namespace weir::scalar
