#pragma once

// Fixed-width access to short strings. A branch on a word's length mispredicts about every other
// time, and costs more than all the rest of copying or hashing it.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "absl/base/config.h"
#include "absl/base/optimization.h"

namespace weir {

inline constexpr size_t kShortBytes = 16;

// Writes kShortBytes to `to`: `text`, then arbitrary bytes. REQUIRES: text.size() <= kShortBytes.
inline void CopyShort(std::string_view text, char* to) {
#ifndef ABSL_HAVE_ADDRESS_SANITIZER
  // A load that stays inside the page of the text's first byte cannot fault. An empty text may
  // point at the start of a page that is not mapped, so that position is left out too.
  constexpr uintptr_t kPage = 4096;
  const char* from = text.data();
  if (ABSL_PREDICT_TRUE((reinterpret_cast<uintptr_t>(from) - 1) % kPage < kPage - kShortBytes)) {
    asm("" : "+r"(from));  // Hides the object's bounds from the optimiser.
    std::memcpy(to, from, kShortBytes);
    return;
  }
#endif
  std::memset(to, 0, kShortBytes);
  text.copy(to, text.size());
}

}  // namespace weir
