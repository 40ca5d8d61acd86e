#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "engine/keyed/grouped_rows.h"
#include "engine/keyed/kernels.h"
#include "engine/keyed/key_table.h"
#include "engine/keyed/overflow.h"
#include "engine/plan/ids.h"
#include "engine/shuffle/workspace.h"
#include "engine/storage/memory_budget.h"

namespace weir {

// A hash join within a memory limit. One side is built into a table, and the other probes it. Both
// go to disk if the first does not fit, and one key may be larger than memory on both.
// Not thread-safe.
class Joiner {
 public:
  Joiner(const Workspace& workspace, JoinKernel& kernel, int build_side, JoinRules rules);

  absl::Status Run(BatchSource build, BatchSource probe, BatchSink emit) {
    return RunPart(build, probe, 0, emit);
  }

  // For a broadcast join: builds once, whatever the size, for any number of probes.
  // REQUIRES: no row of the build side is yielded alone.
  absl::Status BuildWhole(BatchSource build);
  // The same, but shares the table with all tasks that give this `recipe`, for as long as the
  // output `source` is held. Only the first calls `build`.
  absl::Status BuildShared(const std::string& recipe, AttemptId source, BatchSource build);
  absl::Status Probe(BatchSource probe, BatchSink emit);

 private:
  // Once shared it is only read, and the rows' key reader is not used.
  struct Built {
    explicit Built(KeyReader& keys) : rows(keys) {}
    size_t bytes() const { return table.bytes() + rows.bytes(); }

    KeyTable table;
    GroupedRows rows;
  };

  absl::Status RunPart(BatchSource build, BatchSource probe, int depth, BatchSink emit);
  absl::Status JoinLoneKey(Overflow& build, Overflow& probe, BatchSink emit);
  // Returns whether the table is over the limit.
  absl::StatusOr<bool> Build(Batch& batch);
  void FinishBuild();
  absl::Status EmitBuiltAndClear(BatchSink emit);
  // Emits the pairs of a batch, and sets `matched[i]` for each of its rows that has one.
  absl::Status Match(Batch& batch, uint8_t* matched, BatchSink emit);
  absl::Status MatchMany(Batch& batch, RowIndexes rows, const uint32_t* groups, uint8_t* matched,
                         BatchSink emit);
  absl::Status EmitPairs(RowIndex* build_rows, JoinKernel::Side probe, RowIndex* probe_rows,
                         size_t count, uint8_t* matched, BatchSink emit);
  absl::Status EmitProbesAlone(Batch& batch, const uint8_t* matched, BatchSink emit);
  absl::Status Emit(JoinKernel::Side build, JoinKernel::Side probe, size_t count, BatchSink emit);
  bool keys_are_unique() const { return built_->rows.size() == built_->table.size(); }

  const Workspace workspace_;
  JoinKernel& kernel_;
  const int build_side_;
  const JoinRules rules_;
  const JoinRules::Alone build_alone_;
  const JoinRules::Alone probe_alone_;
  Reservation reservation_;
  std::shared_ptr<Built> built_;
  HashedKeys probe_keys_;
  std::vector<uint8_t> matched_;  // By row if the join is conditional, and otherwise by group.
};

}  // namespace weir
