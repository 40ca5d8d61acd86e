#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "serde/block_limits.h"

namespace weir::serde::internal {

// A group of 1 to kGroupRows objects of one type, anywhere in memory. Encoders only read them.
struct Rows {
  char* const* owners;  // Each object lies `offset` bytes into its owner.
  size_t size;
  ptrdiff_t offset = 0;

  char* operator[](size_t row) const { return owners[row] + offset; }

  template <class T>
  T& As(size_t row) const {
    return *reinterpret_cast<T*>((*this)[row]);
  }

  // Returns the same field of each object, given its address in the first.
  Rows Field(const void* in_first) const {
    return {owners, size, static_cast<const char*>(in_first) - owners[0]};
  }
};

// Objects that lie side by side.
struct Run {
  char* data;
  size_t size;
};

inline size_t TotalSize(absl::Span<const Run> runs) {
  size_t total = 0;
  for (const Run run : runs) total += run.size;
  return total;
}

template <class T>
using PerRow = std::array<T, kGroupRows>;

inline char* AddressOf(const void* object) { return static_cast<char*>(const_cast<void*>(object)); }

// Returns the values of the variants that hold alternative `index`, which is kept as a run's size.
inline Rows WithIndex(absl::Span<const Run> values, size_t index, PerRow<char*>& storage) {
  size_t count = 0;
  for (const Run value : values) {
    storage[count] = value.data;
    count += value.size == index ? 1 : 0;
  }
  return {storage.data(), count};
}

// Cuts the objects of all `runs` into groups, and calls `fn(const Rows&)` on each.
template <class Fn>
void ForEachGroup(absl::Span<const Run> runs, size_t stride, Fn fn) {
  PerRow<char*> objects;
  size_t count = 0;
  for (Run run : runs) {
    // A short run takes no loop: the addresses past its end are overwritten, or never read.
    constexpr size_t kShortRun = 8;
    if (run.size <= kShortRun && count + kShortRun < kGroupRows) {
      const auto first = reinterpret_cast<uintptr_t>(run.data);
      for (size_t i = 0; i < kShortRun; ++i) {
        objects[count + i] = reinterpret_cast<char*>(first + i * stride);
      }
      count += run.size;
      continue;
    }
    while (run.size > 0) {
      const size_t taken = std::min(run.size, kGroupRows - count);
      run.size -= taken;
      for (size_t i = 0; i < taken; ++i, run.data += stride) objects[count++] = run.data;
      if (count < kGroupRows) break;
      fn(Rows{objects.data(), count});
      // The further groups of a long run differ from this one only by an offset.
      for (; taken == kGroupRows && run.size >= kGroupRows; run.size -= kGroupRows) {
        fn(Rows{objects.data(), count, run.data - objects[0]});
        run.data += kGroupRows * stride;
      }
      count = 0;
    }
  }
  if (count > 0) fn(Rows{objects.data(), count});
}

}  // namespace weir::serde::internal
