#pragma once

#include "absl/time/time.h"
#include "engine/scheduler/attempt_table.h"
#include "engine/scheduler/policy.h"
#include "engine/scheduler/stage_graph.h"
#include "engine/scheduler/worker_pool.h"

namespace weir::scheduler {

// Fills idle slots with copies of stragglers, oldest first, each on another worker than its
// original. Reads every attempt that is old enough, so it belongs on a tick, not on every event.
void CopyStragglers(const Policy& policy, StageGraph& graph, const WorkerPool& workers,
                    AttemptTable& attempts, absl::Time now);

}  // namespace weir::scheduler
