#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/functional/function_ref.h"
#include "engine/scheduler/events.h"
#include "engine/scheduler/policy.h"
#include "engine/scheduler/stage.h"

namespace weir::scheduler {

// The declared stages, and which jobs need which. Needs are counted along the edges, so a change
// costs only as much as the part of the graph that it affects. Nothing here recurses.
class StageGraph {
 public:
  // A stage keeps its address until it is removed. `policy` must outlive it.
  void Declare(const StageDeclared& declared, const Policy& policy);
  void Plan(Stage& stage, const StagePlanned& planned);
  // REQUIRES: `stage` has no children, and no job needs it.
  void Remove(Stage& stage);

  Stage* Find(StageId id);
  // REQUIRES: the stage is declared.
  Stage& Get(StageId id);
  size_t size() const { return stages_.size(); }

  void AddDemand(JobId job, const std::vector<Stage*>& targets) { Spread(job, targets, 1); }
  void RemoveDemand(JobId job, const std::vector<Stage*>& targets) { Spread(job, targets, -1); }

  void SetState(Stage& stage, uint32_t task, const TaskState& state);

  // The methods above note each stage whose jobs, completeness, inputs or pending tasks changed.
  void NoteChange(const Stage& stage) { changed_.insert(stage.id); }
  // Takes the noted stage with the lowest id. Null if there is none.
  Stage* TakeChanged();

 private:
  // Adds `change` to the job's count in `stages`, and follows up on the parents.
  void Spread(JobId job, std::vector<Stage*> stages, int change);
  void OnCompletenessChanged(Stage& stage);

  absl::node_hash_map<StageId, Stage> stages_;
  std::set<StageId> changed_;
};

// Calls `visit` once on each stage that can be reached from `from` along `edges` (parents or
// children), `from` included. Does not go on from a stage for which `visit` returns false.
void Walk(std::vector<Stage*> from, std::vector<Stage*> Stage::* edges,
          absl::FunctionRef<bool(Stage&)> visit);

}  // namespace weir::scheduler
