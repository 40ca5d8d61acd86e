#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"
#include "engine/plan/ids.h"
#include "engine/scheduler/worker_pool.h"

namespace weir::scheduler {

// The pending tasks of one runnable stage, and the choice of a worker for each. Tasks with the same
// wishes share a lane, so placing costs nothing for each task that stays behind.
class TaskQueue {
 public:
  // Must take a slot of the worker in the pool that is being read.
  using Launch = absl::FunctionRef<void(uint32_t task, WorkerId worker)>;

  // Restrictions override the preference. REQUIRES: `preferred` is open.
  void Push(uint32_t task, const Restrictions& restrictions, std::optional<WorkerId> preferred);

  // Tasks that preferred `worker` may now run anywhere.
  void StopPreferring(WorkerId worker);

  // Launches and removes the tasks that can start. Tasks whose preferred worker is busy go
  // elsewhere once `locality_wait` has passed since the queue first left a slot idle for them.
  void Place(const WorkerPool& workers, absl::Time now, absl::Duration locality_wait,
             Launch launch);

  bool empty() const { return anywhere_.empty() && local_.empty() && restricted_.empty(); }

 private:
  using Lane = std::set<uint32_t>;

  void PlaceRestricted(const WorkerPool& workers, Launch launch);
  void PlaceLocal(const WorkerPool& workers, Launch launch);
  void PlaceRemote(const WorkerPool& workers, Launch launch);

  // Neither map holds an empty lane.
  Lane anywhere_;
  std::map<WorkerId, Lane> local_;
  std::map<Restrictions, Lane> restricted_;
  std::optional<absl::Time> waiting_since_;
};

}  // namespace weir::scheduler
