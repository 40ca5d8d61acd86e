#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "engine/keyed/key_sort.h"
#include "engine/keyed/keys.h"
#include "engine/keyed/spill.h"
#include "engine/shuffle/workspace.h"
#include "engine/storage/memory_budget.h"

namespace weir {

// A stable sort within a memory limit: sorted runs go to disk and are merged. Not thread-safe.
class Sorter {
 public:
  // Emits no more than the first `limit` rows of each input.
  Sorter(const Workspace& workspace, KeyReader& key_reader, size_t limit);

  absl::Status Run(BatchSource input, BatchSink emit);

 private:
  class Runs;

  absl::Status Keep(Batch& batch);
  size_t bytes() const;
  absl::Status DropRowsPastLimit();
  // Emits the first `most` of the kept rows in order, and forgets them all.
  absl::Status EmitSorted(size_t most, BatchSink emit);
  absl::Status Merge(Runs& runs, uint32_t begin, uint32_t end, BatchSink emit);

  const Workspace workspace_;
  KeyReader& key_reader_;
  const size_t limit_;
  Reservation reservation_;
  std::unique_ptr<Batch> rows_;
  std::unique_ptr<Batch> scratch_;
  size_t batches_ = 0;
  size_t key_bytes_per_row_ = 0;
  size_t key_bytes_ = 0;  // An estimate, for the kept rows.
  size_t largest_batch_bytes_ = 0;
  Keys keys_;
  KeySort sort_;
};

}  // namespace weir
