#pragma once

// A page holds one group of integers, each as its distance from a base, in as few bytes as the
// largest needs.
//
//   page := width:u8 base:zigzag-varint distance:u(8 * width)...

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "serde/bytes.h"

namespace weir::serde::internal {

// Calls `fn.operator()<width>()`, so that each width gets a loop of its own.
// REQUIRES: width <= kMost.
template <size_t kMost, class Fn>
[[gnu::always_inline]] inline void WithWidth(size_t width, Fn fn) {
  [&]<size_t... kWidth>(std::index_sequence<kWidth...>) __attribute__((always_inline)) {
    (void)((width == kWidth && (fn.template operator()<kWidth>(), true)) || ...);
  }(std::make_index_sequence<kMost + 1>());
}

// The most that WritePage() touches.
constexpr size_t PageRoom(size_t count) { return 1 + kMaxVarintBytes + 8 * count; }

template <class Integer>
struct Range {
  Integer least;
  Integer most;
};

// Returns the range of get(0) to get(count - 1). REQUIRES: count > 0.
template <class Get>
auto FindRange(size_t count, Get get) {
  // Two ranges halve the chain of dependent comparisons.
  Range even{get(0), get(0)};
  Range odd{get(count - 1), get(count - 1)};
#pragma clang loop vectorize(disable) unroll_count(2)
  for (size_t i = 1; i < count; i += 2) {
    const auto first = get(i - 1);
    const auto second = get(i);
    even = {std::min(even.least, first), std::max(even.most, first)};
    odd = {std::min(odd.least, second), std::max(odd.most, second)};
  }
  return Range{std::min(even.least, odd.least), std::max(even.most, odd.most)};
}

// Writes get(0) to get(count - 1), which lie in `range`, and returns the end of the page.
template <class Integer, class Get>
char* WritePage(char* to, size_t count, Range<Integer> range, Get get) {
  const auto base = static_cast<uint64_t>(range.least);
  const size_t width = (std::bit_width(static_cast<uint64_t>(range.most) - base) + 7) / 8;
  *to++ = static_cast<char>(width);
  to = PutVarint(to, (base << 1) ^ (0 - (base >> 63)));
  WithWidth<sizeof(Integer)>(width, [=]<size_t kWidth> {
    if constexpr (kWidth > 0) {
      // A store of an odd width is rounded up, and the next one overwrites the excess.
#pragma clang loop vectorize(disable) unroll_count(4)
      for (size_t i = 0; i < count; ++i) {
        const uint64_t distance = static_cast<uint64_t>(get(i)) - base;
        std::memcpy(to + i * kWidth, &distance, std::bit_ceil(kWidth));
      }
    }
  });
  return to + count * width;
}

// A page in a block, which is known to hold all of it.
struct Page {
  const char* distances;
  uint64_t base;
  size_t width;

  // REQUIRES: kWidth == width.
  template <size_t kWidth>
  uint64_t Get(size_t i) const {
    // An odd width is loaded with the one or two bytes before it, which the page's header ensures.
    constexpr size_t kBefore = kWidth == 3 || kWidth >= 6 ? std::bit_ceil(kWidth) - kWidth : 0;
    uint64_t distance = 0;
    std::memcpy(&distance, distances + i * kWidth - kBefore, kWidth + kBefore);
    return base + (distance >> (8 * kBefore));
  }

  // Calls `fn(i, value)` on the first `count` values. REQUIRES: width <= kMostWidth.
  template <size_t kMostWidth, class Fn>
  [[gnu::always_inline]] void ForEach(size_t count, Fn fn) const {
    const Page page = *this;  // A copy, which the stores in `fn` cannot alias.
    WithWidth<kMostWidth>(width, [&]<size_t kWidth>() __attribute__((always_inline)) {
#pragma clang loop vectorize(disable) unroll_count(4)
      for (size_t i = 0; i < count; ++i) fn(i, page.Get<kWidth>(i));
    });
  }
};

}  // namespace weir::serde::internal
