#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/scheduler/events.h"
#include "engine/scheduler/stage_graph.h"

namespace weir::scheduler {

struct Output {
  TaskRef task;
  WorkerId worker;
};

// The accepted outputs. Issues AcceptOutput and DiscardOutput, and keeps the tasks' Done states in
// step with them.
class OutputTable {
 public:
  OutputTable(StageGraph& graph, std::vector<Command>& commands)
      : graph_(graph), commands_(commands) {}

  // REQUIRES: the task is Pending.
  void Accept(AttemptId id, const Output& output);
  // Discards an output that was never accepted.
  void Refuse(AttemptId id, const Output& output);

  // Makes the output's task Pending. Returns nothing if `id` is not an accepted output.
  std::optional<Output> Discard(AttemptId id);
  void DiscardStage(Stage& stage);
  // Spares the outputs that went to the driver.
  void DiscardHeldBy(WorkerId worker);

  size_t size() const { return outputs_.size(); }

 private:
  StageGraph& graph_;
  std::vector<Command>& commands_;
  absl::flat_hash_map<AttemptId, Output> outputs_;
  std::set<std::pair<WorkerId, AttemptId>> held_;
};

}  // namespace weir::scheduler
