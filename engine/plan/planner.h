#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/plan/node.h"
#include "engine/plan/stage.h"

namespace weir {

// What a finished stage gave, in the order of its tasks.
struct StageResult {
  std::vector<AttemptId> attempts;
  std::vector<std::string> results;
  int64_t memory_bytes = 0;  // Of a shuffle's rows, once decoded.
};

// What the planner needs of the driver.
class PlanHost {
 public:
  virtual ~PlanHost() = default;

  virtual int slots() = 0;
  virtual int64_t task_memory() = 0;
  // Whether all tasks run in one process that keeps every output in its memory.
  virtual bool in_memory() = 0;
  virtual StageRef Declare(Stage stage, std::vector<StageRef> parents) = 0;
  // Runs a stage whose result the rest of the plan depends on.
  virtual absl::StatusOr<StageResult> RunAhead(const StageRef& stage) = 0;
};

// The end of a job: a node with one input, whose operator yields nothing.
struct Sink {
  NodeRef node;
  PartitionWindow window;
  bool writes_parts = false;  // A file for each task.
};

struct JobPlan {
  std::vector<StageRef> targets;    // By sink.
  std::vector<StageRef> temporary;  // Their outputs are not needed once the job has ended.
};

// The number of partitions that a source makes, unless it knows better.
uint32_t SourcePartitions(int slots);

// Cuts what `sinks` need into stages, at shuffles, caches and nodes that several others read.
// Shuffles and caches of earlier jobs are reused. One call at a time may see a node.
absl::StatusOr<JobPlan> PlanJob(const std::vector<Sink>& sinks, PlanHost& host);

}  // namespace weir
