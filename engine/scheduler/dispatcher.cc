#include "engine/scheduler/dispatcher.h"

#include <algorithm>
#include <iterator>
#include <variant>
#include <vector>

namespace weir::scheduler {

void Dispatcher::Update(Stage& stage) {
  const std::vector<uint32_t> returned = std::exchange(stage.returned, {});
  if (const auto old = runnable_.find(stage.id); old != runnable_.end()) {
    waiting_.erase(old->second.rank);
  }
  if (!stage.runnable()) {
    // The queue is built anew after a recovery, which moves the outputs that its tasks are near.
    runnable_.erase(stage.id);
    return;
  }
  const auto [entry, added] = runnable_.try_emplace(stage.id);
  auto& [rank, queue] = entry->second;
  if (added) {
    for (uint32_t task = 0; task < stage.tasks.size(); ++task) PushIfPending(stage, task, queue);
  } else {
    for (const uint32_t task : returned) PushIfPending(stage, task, queue);
  }
  rank = {stage.demand.begin()->first, stage.id};
  if (!queue.empty()) waiting_.insert(rank);
}

void Dispatcher::StopPreferring(WorkerId worker) {
  for (auto& [id, runnable] : runnable_) runnable.queue.StopPreferring(worker);
}

void Dispatcher::Dispatch(absl::Time now) {
  for (auto rank = waiting_.begin(); rank != waiting_.end() && workers_.AnyFree();) {
    Stage& stage = graph_.Get(rank->second);
    TaskQueue& queue = runnable_.at(stage.id).queue;
    queue.Place(workers_, now, LocalityWait(stage), [&](uint32_t task, WorkerId worker) {
      attempts_.Launch(stage, task, worker, now);
    });
    rank = queue.empty() ? waiting_.erase(rank) : std::next(rank);
  }
}

void Dispatcher::PushIfPending(const Stage& stage, uint32_t task, TaskQueue& queue) {
  if (!std::holds_alternative<Pending>(stage.tasks[task].state)) return;
  queue.Push(task, stage.setbacks.RestrictionsOf(task), PreferredWorker(stage.tasks[task]));
}

std::optional<WorkerId> Dispatcher::PreferredWorker(const Task& task) {
  if (!task.near.has_value()) return std::nullopt;
  const Stage& parent = graph_.Get(task.near->stage);
  const auto* done = std::get_if<Done>(&parent.tasks.at(task.near->task).state);
  if (done == nullptr || !parent.output_on_worker || !workers_.IsOpen(done->worker)) {
    return std::nullopt;
  }
  return done->worker;
}

absl::Duration Dispatcher::LocalityWait(const Stage& stage) const {
  return std::min(stage.task_time.Get().value_or(policy_.first_locality_wait),
                  policy_.max_locality_wait);
}

}  // namespace weir::scheduler
