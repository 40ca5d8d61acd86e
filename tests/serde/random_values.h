#pragma once

#include <cstdint>
#include <limits>
#include <random>
#include <string>
#include <type_traits>
#include <vector>

#include "absl/status/statusor.h"
#include "serde/shape.h"

namespace weir::serde::test {

// Makes seeded values of any encodable type, with many ties and edge cases.
class RandomValues {
 public:
  explicit RandomValues(uint64_t seed) : random_(seed), integer_bits_(1 + Below(64)) {}

  uint64_t Below(uint64_t limit) { return random_() % limit; }

  template <class T>
  std::vector<T> Many(size_t count) {
    std::vector<T> values(count);
    for (T& value : values) Fill(value);
    return values;
  }

  // REQUIRES: `value` is default-constructed.
  template <class T>
  void Fill(T& value) {
    using namespace internal;
    using enum Shape;
    ++depth_;
    if constexpr (std::is_same_v<T, bool>) {
      value = Below(2) == 0;
    } else if constexpr (kShape<T> == kInteger) {
      const uint64_t bits = random_() >> (64 - integer_bits_);
      value = static_cast<T>(Below(8) == 0 && integer_bits_ % 2 == 0 ? ~bits : bits);
    } else if constexpr (kShape<T> == kFloat) {
      using Limits = std::numeric_limits<T>;
      const T edges[] = {0, Limits::infinity(), Limits::denorm_min(), Limits::max(), 1};
      value = Below(2) == 0 ? edges[Below(5)] : static_cast<T>(Below(1000)) / 7;
      if (Below(2) == 0) value = -value;
    } else if constexpr (kShape<T> == kString) {
      value.resize(Below(integer_bits_ % 3 == 0 ? 17 : Below(20) == 0 ? 400 : 20));
      for (char& byte : value) byte = "aaaab\0\1\xff"[Below(integer_bits_ % 2 == 0 ? 8 : 5)];
    } else if constexpr (std::is_same_v<T, absl::Time>) {
      value = absl::FromUnixNanos(static_cast<int64_t>(random_())) + absl::Nanoseconds(0.25);
    } else if constexpr (kShape<T> == kCustom) {
      value = absl::StatusOr<T>(CustomCodec<T>::Decode(Make<Part<T>>())).value();
    } else if constexpr (kShape<T> == kContainer) {
      for (uint64_t n = Length(); n > 0; --n) value.insert(value.end(), Make<Part<T>>());
    } else {
      if constexpr (kIsBox<T>) {
        if (Length() > 0) value = std::make_unique<Part<T>>();
      } else if constexpr (kShape<T> == kOptional) {
        if (Length() > 0) value.emplace();
      } else if constexpr (kShape<T> == kVariant) {
        const uint64_t index = Below(Parts<T>::kCount);
        ForEachPart<T>([&]<size_t I> {
          if (I == index) value.template emplace<I>();
        });
      }
      ForEachValue(value, [&](auto& part) { Fill(part); });
    }
    --depth_;
  }

  template <class T>
  T Make() {
    T value = T();
    Fill(value);
    return value;
  }

 private:
  uint64_t Length() { return depth_ > 7 ? 0 : Below(4); }

  std::mt19937_64 random_;
  uint64_t integer_bits_;  // Fixed for a seed, so that columns take every width.
  int depth_ = 0;
};

}  // namespace weir::serde::test
