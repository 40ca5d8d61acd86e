#include "engine/scheduler/worker_pool.h"

#include <algorithm>

#include "absl/log/check.h"

namespace weir::scheduler {

void WorkerPool::Add(WorkerId id, int slots) {
  const auto [entry, added] = workers_.try_emplace(id, Worker{.idle_slots = 0, .open = slots > 0});
  CHECK(added) << "worker " << id << " joined twice";
  if (entry->second.open) ++open_count_;
  AddIdleSlots(id, entry->second, slots);
}

void WorkerPool::Close(WorkerId id) {
  if (!IsOpen(id)) return;
  Worker& worker = workers_.at(id);
  free_.erase({-worker.idle_slots, id});
  worker.open = false;
  --open_count_;
}

void WorkerPool::Remove(WorkerId id) {
  Close(id);
  workers_.erase(id);
}

void WorkerPool::TakeSlot(WorkerId id, bool suspect) {
  Worker& worker = workers_.at(id);
  if (suspect) worker.runs_suspect = true;
  AddIdleSlots(id, worker, -1);
}

void WorkerPool::ReturnSlot(WorkerId id, bool suspect) {
  Worker& worker = workers_.at(id);
  if (suspect) worker.runs_suspect = false;
  AddIdleSlots(id, worker, 1);
}

bool WorkerPool::IsOpen(WorkerId id) const {
  const auto found = workers_.find(id);
  return found != workers_.end() && found->second.open;
}

bool WorkerPool::IsFree(WorkerId id) const {
  const auto found = workers_.find(id);
  return found != workers_.end() && found->second.open && found->second.idle_slots > 0;
}

std::optional<WorkerId> WorkerPool::Freest(const Restrictions& restrictions) const {
  for (const WorkerId id : free()) {
    if (restrictions.avoid.contains(id)) continue;
    if (restrictions.suspect && workers_.at(id).runs_suspect) continue;
    return id;
  }
  return std::nullopt;
}

bool WorkerPool::AnyOpenBesides(const std::set<WorkerId>& ids) const {
  return std::cmp_greater(open_count_,
                          std::ranges::count_if(ids, [this](WorkerId id) { return IsOpen(id); }));
}

void WorkerPool::AddIdleSlots(WorkerId id, Worker& worker, int slots) {
  free_.erase({-worker.idle_slots, id});
  worker.idle_slots += slots;
  if (worker.open && worker.idle_slots > 0) free_.emplace(-worker.idle_slots, id);
}

}  // namespace weir::scheduler
