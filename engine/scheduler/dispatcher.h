#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/time/time.h"
#include "engine/scheduler/attempt_table.h"
#include "engine/scheduler/policy.h"
#include "engine/scheduler/stage_graph.h"
#include "engine/scheduler/task_queue.h"
#include "engine/scheduler/worker_pool.h"

namespace weir::scheduler {

// Gives idle slots to pending tasks: to those of the lowest job id first, and within a job to those
// of the lowest stage id. A slot that one stage does not take is offered to the next.
class Dispatcher {
 public:
  Dispatcher(const Policy& policy, StageGraph& graph, const WorkerPool& workers,
             AttemptTable& attempts)
      : policy_(policy), graph_(graph), workers_(workers), attempts_(attempts) {}

  // Brings the stage's queue up to date, and clears `stage.returned`.
  void Update(Stage& stage);

  // To be called when `worker` stops being open.
  void StopPreferring(WorkerId worker);

  // REQUIRES: every stage that has changed was updated.
  void Dispatch(absl::Time now);

  size_t runnable_stages() const { return runnable_.size(); }

 private:
  using Rank = std::pair<JobId, StageId>;

  struct Runnable {
    Rank rank;
    TaskQueue queue;
  };

  void PushIfPending(const Stage& stage, uint32_t task, TaskQueue& queue);
  std::optional<WorkerId> PreferredWorker(const Task& task);
  absl::Duration LocalityWait(const Stage& stage) const;

  const Policy& policy_;
  StageGraph& graph_;
  const WorkerPool& workers_;
  AttemptTable& attempts_;
  std::map<StageId, Runnable> runnable_;
  std::set<Rank> waiting_;  // The runnable stages whose queues are not empty.
};

}  // namespace weir::scheduler
