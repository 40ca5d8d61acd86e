#include "engine/scheduler/attempt_table.h"

#include <variant>

namespace weir::scheduler {
namespace {

TaskState Without(const Running& running, AttemptId ended) {
  if (!running.copy.has_value()) return Pending{};
  return Running{.attempt = running.attempt == ended ? *running.copy : running.attempt};
}

}  // namespace

void AttemptTable::Launch(Stage& stage, uint32_t task, WorkerId worker, absl::Time now) {
  const AttemptId id = next_id_++;
  const Attempt attempt{.task = {.stage = stage.id, .task = task},
                        .worker = worker,
                        .start = now,
                        .suspect = stage.setbacks.RestrictionsOf(task).suspect};
  attempts_.emplace_hint(attempts_.end(), id, attempt);
  workers_.TakeSlot(worker, attempt.suspect);
  const auto* original = std::get_if<Running>(&stage.tasks[task].state);
  graph_.SetState(stage, task,
                  original == nullptr ? Running{.attempt = id}
                                      : Running{.attempt = original->attempt, .copy = id});
  stage.started = true;
  commands_.emplace_back(LaunchAttempt{.attempt = id, .task = attempt.task, .worker = worker});
}

std::optional<Attempt> AttemptTable::End(AttemptId id) {
  const auto node = attempts_.extract(id);
  if (node.empty()) return std::nullopt;
  const Attempt& attempt = node.mapped();
  workers_.ReturnSlot(attempt.worker, attempt.suspect);
  if (!attempt.cancelled) {
    Stage& stage = graph_.Get(attempt.task.stage);
    const uint32_t task = attempt.task.task;
    graph_.SetState(stage, task, Without(std::get<Running>(stage.tasks[task].state), id));
  }
  return attempt;
}

void AttemptTable::CancelTask(Stage& stage, uint32_t task) {
  const auto* running = std::get_if<Running>(&stage.tasks[task].state);
  if (running == nullptr) return;
  Cancel(running->attempt);
  if (running->copy.has_value()) Cancel(*running->copy);
  graph_.SetState(stage, task, Pending{});
}

void AttemptTable::CancelStage(Stage& stage) {
  for (uint32_t task = 0; stage.running > 0; ++task) CancelTask(stage, task);
}

std::vector<AttemptId> AttemptTable::On(WorkerId worker) const {
  std::vector<AttemptId> ids;
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.worker == worker) ids.push_back(id);
  }
  return ids;
}

void AttemptTable::Cancel(AttemptId id) {
  Attempt& attempt = attempts_.at(id);
  attempt.cancelled = true;
  commands_.emplace_back(CancelAttempt{.attempt = id, .worker = attempt.worker});
}

}  // namespace weir::scheduler
