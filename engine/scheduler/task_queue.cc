#include "engine/scheduler/task_queue.h"

#include <algorithm>
#include <iterator>
#include <vector>

namespace weir::scheduler {
namespace {

uint32_t TakeFirst(std::set<uint32_t>& lane) { return lane.extract(lane.begin()).value(); }

void PlaceOnFreest(std::set<uint32_t>& lane, const WorkerPool& workers,
                   const Restrictions& restrictions, TaskQueue::Launch launch) {
  while (!lane.empty()) {
    const std::optional<WorkerId> worker = workers.Freest(restrictions);
    if (!worker.has_value()) return;
    launch(TakeFirst(lane), *worker);
  }
}

}  // namespace

void TaskQueue::Push(uint32_t task, const Restrictions& restrictions,
                     std::optional<WorkerId> preferred) {
  if (!restrictions.empty()) {
    restricted_[restrictions].insert(task);
  } else if (preferred.has_value()) {
    local_[*preferred].insert(task);
  } else {
    anywhere_.insert(task);
  }
}

void TaskQueue::StopPreferring(WorkerId worker) {
  if (auto node = local_.extract(worker)) anywhere_.merge(node.mapped());
}

void TaskQueue::Place(const WorkerPool& workers, absl::Time now, absl::Duration locality_wait,
                      Launch launch) {
  // Retries go first, so that a job that is going to fail does so early.
  PlaceRestricted(workers, launch);
  PlaceLocal(workers, launch);
  PlaceOnFreest(anywhere_, workers, {}, launch);
  if (local_.empty() || !workers.AnyFree()) return;
  // A local launch does not restart the wait, or one busy worker could keep the rest idle for ever.
  if (!waiting_since_.has_value()) waiting_since_ = now;
  if (now - *waiting_since_ >= locality_wait) PlaceRemote(workers, launch);
}

void TaskQueue::PlaceRestricted(const WorkerPool& workers, Launch launch) {
  for (auto entry = restricted_.begin(); entry != restricted_.end() && workers.AnyFree();) {
    auto& [restrictions, lane] = *entry;
    if (workers.AnyOpenBesides(restrictions.avoid)) {
      PlaceOnFreest(lane, workers, restrictions, launch);
    } else {
      PlaceOnFreest(lane, workers, {.suspect = restrictions.suspect}, launch);
    }
    entry = lane.empty() ? restricted_.erase(entry) : std::next(entry);
  }
}

void TaskQueue::PlaceLocal(const WorkerPool& workers, Launch launch) {
  // Either list will do. In a large cluster one of them is usually short.
  std::vector<WorkerId> candidates;
  if (local_.size() <= workers.free().size()) {
    for (const auto& [worker, lane] : local_) candidates.push_back(worker);
  } else {
    for (const WorkerId worker : workers.free()) candidates.push_back(worker);
  }
  for (const WorkerId worker : candidates) {
    if (!workers.IsFree(worker)) continue;
    const auto entry = local_.find(worker);
    if (entry == local_.end()) continue;
    Lane& lane = entry->second;
    while (!lane.empty() && workers.IsFree(worker)) launch(TakeFirst(lane), worker);
    if (lane.empty()) local_.erase(entry);
  }
}

void TaskQueue::PlaceRemote(const WorkerPool& workers, Launch launch) {
  while (!local_.empty()) {
    const std::optional<WorkerId> worker = workers.Freest();
    if (!worker.has_value()) return;
    // The longest lane is the one that its own worker would finish last.
    const auto longest =
        std::ranges::max_element(local_, {}, [](const auto& entry) { return entry.second.size(); });
    launch(TakeFirst(longest->second), *worker);
    if (longest->second.empty()) local_.erase(longest);
  }
}

}  // namespace weir::scheduler
