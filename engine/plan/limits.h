#pragma once

#include <cstdint>

namespace weir {

// Of any one dataset.
inline constexpr uint32_t kMaxPartitions = 10'000'000;
// That a job may ask for by number.
inline constexpr uint32_t kMaxChosenPartitions = 100'000;
// Operators on the longest path from a dataset back to a source.
inline constexpr int kMaxLineage = 10'000;

}  // namespace weir
