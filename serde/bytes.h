#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>

namespace weir::serde::internal {

static_assert(std::endian::native == std::endian::little, "Weir's formats are little-endian");

// Reads and writes numbers at any alignment.
template <class Number>
Number Load(const void* from) {
  Number value;
  std::memcpy(&value, from, sizeof(value));
  return value;
}

template <class Number>
void Store(void* to, Number value) {
  std::memcpy(to, &value, sizeof(value));
}

constexpr size_t RoundUpTo8(size_t size) { return (size + 7) & ~size_t{7}; }

// memcpy without a call for up to 64 bytes, and with one branch for the usual 4 to 16.
inline void CopyBytes(char* to, const char* from, size_t size) {
  if (size - 4 <= 12) {
    const size_t inner = (size >> 3) << 2;
    for (const size_t at : {size_t{0}, inner, size - 4 - inner, size - 4}) {
      Store(to + at, Load<uint32_t>(from + at));
    }
  } else if (size - 32 <= 32) {
    std::memcpy(to, from, 32);
    std::memcpy(to + size - 32, from + size - 32, 32);
  } else if (size - 16 <= 16) {
    std::memcpy(to, from, 16);
    std::memcpy(to + size - 16, from + size - 16, 16);
  } else if (size > 16) {
    std::memcpy(to, from, size);
  } else if (size > 0) {
    for (const size_t at : {size_t{0}, size / 2, size - 1}) to[at] = from[at];
  }
}

inline constexpr size_t kMaxVarintBytes = 10;

// Writes seven bits a byte, low bits first, and returns the end.
inline char* PutVarint(char* to, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *to++ = static_cast<char>(value | 0x80);
  *to++ = static_cast<char>(value);
  return to;
}

}  // namespace weir::serde::internal
