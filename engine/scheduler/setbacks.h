#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>

#include "absl/status/status.h"
#include "engine/plan/ids.h"
#include "engine/scheduler/policy.h"
#include "engine/scheduler/worker_pool.h"

namespace weir::scheduler {

// What has gone wrong in one stage, and when to give up on it. Each Count method returns OK if the
// stage may go on, and otherwise the error for the jobs that need it.
class Setbacks {
 public:
  explicit Setbacks(const Policy& policy) : policy_(&policy) {}

  absl::Status CountFailure(uint32_t task, WorkerId worker, const absl::Status& error);
  absl::Status CountWorkerLoss(uint32_t task);

  // The stage could not read `output`, which `holder` had and which will now be recomputed by an
  // attempt numbered `next_attempt` or higher.
  //
  // A round ends only when recomputed output fails too. So a crowd of reports about one fault is
  // one round, and so are damaged files that are found one after the other.
  absl::Status CountUnreadable(AttemptId output, WorkerId holder, AttemptId next_attempt,
                               const WorkerPool& workers, const absl::Status& error);

  // Runs `task` on another worker than this one, if there is one.
  void Avoid(uint32_t task, WorkerId worker);

  void ForgiveTask(uint32_t task) { tasks_.erase(task); }
  void ForgiveAll();

  Restrictions RestrictionsOf(uint32_t task) const;

  // False if the failure of a speculative copy could use up the attempts of `task`.
  bool MayCopy(uint32_t task) const;

 private:
  struct TaskRecord {
    int failures = 0;
    int worker_losses = 0;
    std::set<WorkerId> avoid;
  };

  struct FetchRound {
    int number;
    WorkerId holder;         // Of the output whose failure began the round.
    AttemptId first_repair;  // Outputs from this attempt on were made during the round.
  };

  const Policy* policy_;
  std::map<uint32_t, TaskRecord> tasks_;
  std::optional<FetchRound> fetch_round_;
};

}  // namespace weir::scheduler
