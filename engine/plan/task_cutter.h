#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/plan/stage.h"
#include "engine/plan/task.h"

namespace weir {

// What is known of a stage whose tasks have all finished.
struct StageShape {
  bool keeps_partitions = false;  // Each task's output holds only that task's partitions.
  std::vector<TaskRange> tasks;
  std::vector<int64_t> weights;  // By partition of its output.
};

struct CutTask {
  TaskRange range;
  std::optional<std::pair<StageId, uint32_t>> near;  // The task whose output it mostly reads.
};

// Groups a stage's partitions into tasks by the real size of their input: small ones are merged,
// and a skewed one is split where the stage allows it. Also sets each operator's `bytes`.
std::vector<CutTask> CutTasks(Stage& stage, absl::FunctionRef<const StageShape&(StageId)> parent,
                              int slots);

}  // namespace weir
