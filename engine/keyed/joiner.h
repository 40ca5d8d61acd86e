#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "engine/keyed/grouped_rows.h"
#include "engine/keyed/kernels.h"
#include "engine/keyed/key_table.h"
#include "engine/keyed/overflow.h"
#include "engine/shuffle/workspace.h"
#include "engine/storage/memory_budget.h"

namespace weir {

// A hash join within a memory limit. One side is built into a table, and the other probes it. Both
// go to disk if the first does not fit, and one key may be larger than memory on both.
// Not thread-safe.
class Joiner {
 public:
  // `keeps_unmatched` is by side: 0 is the left and 1 the right.
  Joiner(const Workspace& workspace, JoinKernel& kernel, int build_side,
         std::array<bool, 2> keeps_unmatched);

  absl::Status Run(BatchSource build, BatchSource probe, BatchSink emit) {
    return RunPart(build, probe, 0, emit);
  }

  // For a broadcast join: builds once, whatever the size, for any number of probes.
  // REQUIRES: the build side's unmatched rows are not kept.
  absl::Status BuildWhole(BatchSource build);
  absl::Status Probe(BatchSource probe, BatchSink emit);

 private:
  absl::Status RunPart(BatchSource build, BatchSource probe, int depth, BatchSink emit);
  absl::Status JoinLoneKey(Overflow& build, Overflow& probe, BatchSink emit);
  // Returns whether the table is over the limit.
  absl::StatusOr<bool> Build(Batch& batch);
  void FinishBuild();
  absl::Status ProbeAndClear(BatchSource probe, BatchSink emit);
  absl::Status ProbeBatch(Batch& batch, BatchSink emit);
  absl::Status EmitManyMatches(Batch& batch, RowIndexes rows, const uint32_t* groups,
                               BatchSink emit);
  absl::Status Emit(JoinKernel::Side build, JoinKernel::Side probe, size_t count, BatchSink emit);

  const Workspace workspace_;
  JoinKernel& kernel_;
  const int build_side_;
  const bool keeps_unmatched_build_;
  const bool keeps_unmatched_probe_;
  Reservation reservation_;
  KeyTable table_;
  GroupedRows built_;
  HashedKeys probe_keys_;
  std::vector<uint8_t> matched_;  // By group.
};

}  // namespace weir
