#pragma once

#include <cstddef>

namespace weir::serde {

// A block takes less than this, and so do the elements of all its containers once decoded.
inline constexpr size_t kMaxBlockBytes = size_t{1} << 31;

// The most containers, optionals, pointers and variants that a value may lie inside.
inline constexpr int kMaxDepth = 100;

// Values are stored in groups of up to this many, which keeps each pass in the first-level cache.
// Every group takes at least one byte, which bounds what a block of a given size can claim.
inline constexpr size_t kGroupRows = 256;

}  // namespace weir::serde
