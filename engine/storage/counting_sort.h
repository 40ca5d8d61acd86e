#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"

namespace weir {

// Orders row numbers by their bucket, stably. Bucket b is `order[ends[b - 1], ends[b])`.
// REQUIRES: every element of `bucket_of_row` is below `buckets`.
inline void CountingSort(absl::Span<const uint32_t> bucket_of_row, size_t buckets,
                         std::vector<uint32_t>& order, std::vector<uint32_t>& ends) {
  ends.assign(buckets, 0);
  order.resize(bucket_of_row.size());
  for (const uint32_t bucket : bucket_of_row) ++ends[bucket];
  uint32_t start = 0;
  for (uint32_t& end : ends) start += std::exchange(end, start);
  for (uint32_t row = 0; row < bucket_of_row.size(); ++row) order[ends[bucket_of_row[row]]++] = row;
}

}  // namespace weir
