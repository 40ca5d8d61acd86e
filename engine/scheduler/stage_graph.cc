#include "engine/scheduler/stage_graph.h"

#include <utility>
#include <variant>

#include "absl/container/flat_hash_set.h"
#include "absl/log/check.h"

namespace weir::scheduler {

void StageGraph::Declare(const StageDeclared& declared, const Policy& policy) {
  const auto [entry, added] =
      stages_.try_emplace(declared.stage, Stage{.id = declared.stage,
                                                .output_on_worker = declared.output_on_worker,
                                                .setbacks = Setbacks(policy)});
  CHECK(added) << "stage " << declared.stage << " was declared twice";
  Stage& stage = entry->second;
  for (const StageId id : std::set(declared.parents.begin(), declared.parents.end())) {
    Stage& parent = Get(id);
    stage.parents.push_back(&parent);
    parent.children.push_back(&stage);
    if (!parent.complete()) ++stage.incomplete_parents;
  }
}

void StageGraph::Plan(Stage& stage, const StagePlanned& planned) {
  CHECK(stage.planning == Planning::kAsked) << "the plan of stage " << stage.id << " is not due";
  stage.planning = Planning::kPlanned;
  stage.tasks.reserve(planned.near.size());
  for (const std::optional<TaskRef>& near : planned.near) stage.tasks.push_back({.near = near});
  NoteChange(stage);
  if (stage.complete()) OnCompletenessChanged(stage);
}

void StageGraph::Remove(Stage& stage) {
  const StageId id = stage.id;
  CHECK(stage.children.empty() && stage.demand.empty()) << "stage " << id << " is still in use";
  for (Stage* parent : stage.parents) std::erase(parent->children, &stage);
  changed_.erase(id);
  stages_.erase(id);
}

Stage* StageGraph::Find(StageId id) {
  const auto found = stages_.find(id);
  return found == stages_.end() ? nullptr : &found->second;
}

Stage& StageGraph::Get(StageId id) {
  Stage* stage = Find(id);
  CHECK(stage != nullptr) << "stage " << id << " is not declared";
  return *stage;
}

void StageGraph::SetState(Stage& stage, uint32_t task, const TaskState& state) {
  const bool was_complete = stage.complete();
  const TaskState old = std::exchange(stage.tasks[task].state, state);
  if (std::holds_alternative<Running>(old)) --stage.running;
  if (std::holds_alternative<Done>(old)) --stage.done;
  if (std::holds_alternative<Running>(state)) ++stage.running;
  if (std::holds_alternative<Done>(state)) ++stage.done;
  if (std::holds_alternative<Pending>(state)) {
    stage.returned.push_back(task);
    NoteChange(stage);
  }
  if (stage.complete() != was_complete) OnCompletenessChanged(stage);
}

Stage* StageGraph::TakeChanged() {
  if (changed_.empty()) return nullptr;
  return &Get(changed_.extract(changed_.begin()).value());
}

void StageGraph::Spread(JobId job, std::vector<Stage*> stages, int change) {
  while (!stages.empty()) {
    Stage& stage = *stages.back();
    stages.pop_back();
    int& count = stage.demand[job];
    const int before = std::exchange(count, count + change);
    if (before != 0 && count != 0) continue;
    if (count == 0) stage.demand.erase(job);
    NoteChange(stage);
    if (!stage.complete()) stages.insert(stages.end(), stage.parents.begin(), stage.parents.end());
  }
}

void StageGraph::OnCompletenessChanged(Stage& stage) {
  const bool complete = stage.complete();
  NoteChange(stage);
  for (Stage* child : stage.children) {
    complete ? --child->incomplete_parents : ++child->incomplete_parents;
    if (child->needed()) NoteChange(*child);
  }
  for (const auto& [job, count] : stage.demand) Spread(job, stage.parents, complete ? -1 : 1);
}

void Walk(std::vector<Stage*> from, std::vector<Stage*> Stage::* edges,
          absl::FunctionRef<bool(Stage&)> visit) {
  absl::flat_hash_set<StageId> seen;
  while (!from.empty()) {
    Stage& stage = *from.back();
    from.pop_back();
    if (!seen.insert(stage.id).second || !visit(stage)) continue;
    from.insert(from.end(), (stage.*edges).begin(), (stage.*edges).end());
  }
}

}  // namespace weir::scheduler
