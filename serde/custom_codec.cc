#include "serde/custom_codec.h"

#include <limits>

namespace weir::serde {
namespace {

using Parts = CustomCodec<absl::Duration>::Encoded;

// The infinities lie just outside the finite values, so that keys order rightly.
constexpr int64_t kQuartersPerSecond = 4'000'000'000;
constexpr Parts kInfinite = {std::numeric_limits<int64_t>::max(), kQuartersPerSecond};
constexpr Parts kMinusInfinite = {std::numeric_limits<int64_t>::min(), -1};

}  // namespace

Parts CustomCodec<absl::Duration>::Encode(absl::Duration duration) {
  if (duration == absl::InfiniteDuration()) return kInfinite;
  if (duration == -absl::InfiniteDuration()) return kMinusInfinite;
  int64_t seconds = absl::ToInt64Seconds(duration);
  if (absl::Seconds(seconds) > duration) --seconds;
  return {seconds, absl::ToInt64Nanoseconds((duration - absl::Seconds(seconds)) * 4)};
}

absl::Duration CustomCodec<absl::Duration>::Decode(Parts parts) {
  if (parts == kInfinite) return absl::InfiniteDuration();
  if (parts == kMinusInfinite) return -absl::InfiniteDuration();
  return absl::Seconds(parts.first) + absl::Nanoseconds(parts.second) / 4;
}

}  // namespace weir::serde
