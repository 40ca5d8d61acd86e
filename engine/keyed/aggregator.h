#pragma once

#include <cstddef>
#include <memory>

#include "absl/status/status.h"
#include "engine/keyed/hashed_keys.h"
#include "engine/keyed/kernels.h"
#include "engine/keyed/key_table.h"
#include "engine/shuffle/workspace.h"
#include "engine/storage/memory_budget.h"

namespace weir {

// Reduces rows by key within a memory limit. Not thread-safe.
class Aggregator {
 public:
  Aggregator(const Workspace& workspace, AggregateKernel& kernel);

  // Before a shuffle: emits accumulated rows, perhaps several for a key, and gives up combining
  // when keys rarely repeat. Call FlushCombined() after the last batch.
  absl::Status Combine(Batch& batch, BatchSink emit);
  absl::Status FlushCombined(BatchSink emit);

  // Emits exactly one row for each key of `input`, whose rows are already `accumulated` or not.
  absl::Status Reduce(BatchSource input, bool accumulated, BatchSink emit);

 private:
  absl::Status ReducePart(BatchSource input, bool accumulated, int depth, bool lone_key,
                          BatchSink emit);
  // Returns the memory now in use.
  absl::StatusOr<size_t> Add(Batch& batch, bool accumulated);
  absl::Status EmitGroups(BatchSink emit);

  const Workspace workspace_;
  AggregateKernel& kernel_;
  Reservation reservation_;
  KeyTable table_;
  HashedKeys keys_;
  std::unique_ptr<Batch> scratch_;
  size_t combined_rows_ = 0;
  bool combining_ = true;
};

}  // namespace weir
