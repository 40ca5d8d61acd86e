#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/keyed/hashed_keys.h"
#include "engine/plan/task.h"

namespace weir {

// Estimates the commonest keys among the rows of one task. It counts the first few batches whole,
// and then ever fewer rows, down to one in 256. Not thread-safe.
class HeavyKeySampler {
 public:
  // Leaves `batch` as it is.
  void Add(KeyReader& reader, const Batch& batch);
  // The commonest first. Keys with less than about 0.5% of the rows are left out.
  std::vector<HeavyKey> Take();

 private:
  struct Count {
    int64_t rows = 0;
    int sightings = 0;
    std::string text;  // Empty until it looks heavy, since describing it is slow.
  };

  uint64_t Random() { return KeyDigest{++draws_, 1}.Hash(); }
  bool IsHeavy(const Count& count) const;
  void ForgetRareKeys();

  HashedKeys keys_;
  absl::flat_hash_map<uint64_t, Count> counts_;  // By hash.
  int64_t rows_ = 0;
  int64_t counted_rows_ = 0;  // What the sample stands for, which chance makes differ from `rows_`.
  uint64_t draws_ = 0;
};

// Adds one task's keys to those of others, and keeps the commonest, in order.
void MergeHeavyKeys(std::vector<HeavyKey> keys, std::vector<HeavyKey>& total);

}  // namespace weir
