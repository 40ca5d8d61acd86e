#pragma once

#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/keyed/grouped_rows.h"
#include "engine/keyed/kernels.h"
#include "engine/keyed/key_table.h"
#include "engine/keyed/overflow.h"
#include "engine/shuffle/workspace.h"
#include "engine/storage/memory_budget.h"

namespace weir {

// Passes all rows of one of several inputs to a sink.
using SideSource = absl::FunctionRef<absl::Status(int side, BatchSink)>;

// Brings together the rows of each key, from one input or more, within a memory limit. A key that
// does not fit is streamed from disk. Not thread-safe.
class Grouper {
 public:
  Grouper(const Workspace& workspace, GroupKernel& kernel, int sides);

  absl::Status Run(SideSource input, BatchSink emit) { return RunPart(input, 0, emit); }

 private:
  using Overflows = std::vector<std::unique_ptr<Overflow>>;

  absl::Status RunPart(SideSource input, int depth, BatchSink emit);
  absl::Status StartOverflow(int depth, Overflows& overflows);
  absl::Status ProcessInMemory(BatchSink emit);
  absl::Status StreamLoneKey(Overflows& overflows, BatchSink emit);

  const Workspace workspace_;
  GroupKernel& kernel_;
  Reservation reservation_;
  KeyTable table_;
  std::vector<GroupedRows> sides_;
};

}  // namespace weir
