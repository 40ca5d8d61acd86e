#pragma once

// What the scheduler knows about a stage and its tasks.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <variant>
#include <vector>

#include "engine/plan/ids.h"
#include "engine/scheduler/events.h"
#include "engine/scheduler/running_median.h"
#include "engine/scheduler/setbacks.h"

namespace weir::scheduler {

struct Pending {};

// Names only attempts whose output would be accepted, so no cancelled ones.
struct Running {
  AttemptId attempt;
  std::optional<AttemptId> copy;
};

struct Done {
  AttemptId output;
  WorkerId worker;
};

using TaskState = std::variant<Pending, Running, Done>;

struct Task {
  TaskState state;  // Changed only by StageGraph::SetState.
  std::optional<TaskRef> near;
  // Of the output from which all that exists downstream was computed. Outlives that output.
  std::optional<uint64_t> checksum;
};

enum class Planning : uint8_t { kNotAsked, kAsked, kPlanned };

// Whether the user relies on a stage's values.
enum class Exposure : uint8_t {
  kUnseen,
  kDelivered,  // The user holds results that were computed from them.
  kGivenUp,    // They were evicted, and have not all been recomputed since.
};

struct Stage {
  // Every task has an accepted output.
  bool complete() const { return planning == Planning::kPlanned && done == tasks.size(); }
  // A running job waits for its tasks.
  bool needed() const { return !demand.empty() && !complete(); }
  bool runnable() const {
    return needed() && incomplete_parents == 0 && planning == Planning::kPlanned;
  }

  StageId id;
  bool output_on_worker;
  Setbacks setbacks;

  // Kept by StageGraph.
  std::vector<Stage*> parents;
  std::vector<Stage*> children;
  size_t incomplete_parents = 0;
  // The running jobs that would read this stage's outputs. Each is counted once if the stage is its
  // target, and once for every incomplete child that it would read.
  std::map<JobId, int> demand;
  Planning planning = Planning::kNotAsked;
  std::vector<Task> tasks;
  size_t running = 0;
  size_t done = 0;
  std::vector<uint32_t> returned;  // Tasks that became Pending during the current event.

  // An attempt has started since the stage's inputs last changed. If not, nothing derives from it.
  bool started = false;
  Exposure exposure = Exposure::kUnseen;
  bool evict_when_unused = false;
  RunningMedian task_time;
};

}  // namespace weir::scheduler
