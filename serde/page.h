#pragma once

// A page holds one group of integers, each as its distance from a base, in as few bytes as the
// range of the group allows. Sums wrap at 2^64.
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

// The numbers that a page with this base and width can hold.
struct Window {
  uint64_t base;
  size_t width;

  // The largest distance.
  uint64_t reach() const { return width == 0 ? 0 : ~uint64_t{0} >> (64 - 8 * width); }
};

// Returns the narrowest window around get(0), get(step), get(2 * step)... and get(count - 1). Its
// width is zero only if all the values are equal.
template <class Get>
Window WindowAround(size_t count, size_t step, Get get) {
  auto least = get(count - 1);
  auto most = least;
  const auto include = [&](size_t i) {
    least = std::min(least, get(i));
    most = std::max(most, get(i));
  };
#pragma clang loop vectorize(disable)
  for (size_t i = 0; i < count; i += step) include(i);
  if (least == most) {
    size_t other = 0;
    while (other + 1 < count && get(other) == least) ++other;
    include(other);
  }
  const auto low = static_cast<uint64_t>(least);
  const auto high = static_cast<uint64_t>(most);
  Window window = {.base = 0, .width = static_cast<size_t>(std::bit_width(high - low) + 7) / 8};
  // Zero is the best base: it is short, and gives equal values equal bytes for a compressor.
  if ((low | high) > window.reach()) window.base = low - (window.reach() - (high - low)) / 2;
  return window;
}

// A window around a few samples nearly always holds the rest, which saves a pass.
template <class Get>
Window GuessWindow(size_t count, Get get) {
  constexpr size_t kSamples = 8;
  return WindowAround(count, count / kSamples + 1, get);
}

// Returns where the distances go.
inline char* WritePageHeader(char* to, Window window) {
  *to = static_cast<char>(window.width);
  return PutVarint(to + 1, (window.base << 1) ^ (0 - (window.base >> 63)));
}

// Writes a page, and returns the OR of its distances: they fit if that does. Advances `to`.
template <class Get>
[[gnu::always_inline]] inline uint64_t WriteInWindow(char*& to, size_t count, Window window,
                                                     const Get& source) {
  const Get get = source;  // A local copy, which the stores below cannot alias.
  const uint64_t base = window.base;
  char* const distances = WritePageHeader(to, window);
  to = distances + count * window.width;
  if (window.width == 0) return 0;
  uint64_t all = 0;
  WithWidth<sizeof(get(0))>(window.width, [&]<size_t kWidth>() __attribute__((always_inline)) {
#pragma clang loop vectorize(disable) unroll_count(4)
    for (size_t i = 0; i < count; ++i) {
      const uint64_t distance = static_cast<uint64_t>(get(i)) - base;
      all |= distance;
      // A store of an odd width is rounded up, and the next one overwrites the excess.
      std::memcpy(distances + i * kWidth, &distance, std::bit_ceil(kWidth));
    }
  });
  return all;
}

// Writes get(0) to get(count - 1), and advances `to`. Returns a bound that no unsigned value below
// 2^63 exceeds. REQUIRES: count > 0, and `guess` is from GuessWindow().
template <class Get>
uint64_t WritePage(char*& to, size_t count, Window guess, Get get) {
  char* const start = to;
  for (Window window = guess;; window = WindowAround(count, 1, get), to = start) {
    const uint64_t all = WriteInWindow(to, count, window, get);
    if (all <= window.reach()) return window.base + all;
  }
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
