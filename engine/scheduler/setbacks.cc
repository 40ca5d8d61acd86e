#include "engine/scheduler/setbacks.h"

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir::scheduler {

absl::Status Setbacks::CountFailure(uint32_t task, WorkerId worker, const absl::Status& error) {
  Avoid(task, worker);
  const int failures = ++tasks_[task].failures;
  if (failures < policy_->max_task_failures) return absl::OkStatus();
  return Annotate(error, absl::StrCat("after ", failures, " attempts"));
}

absl::Status Setbacks::CountWorkerLoss(uint32_t task) {
  const int losses = ++tasks_[task].worker_losses;
  if (losses < policy_->max_worker_losses) return absl::OkStatus();
  return absl::AbortedError(absl::StrCat(
      "a worker was lost ", losses,
      " times while it ran this task, so the task probably kills its worker; look in the workers' "
      "logs for the cause, such as a user function that uses up the machine's memory"));
}

absl::Status Setbacks::CountUnreadable(AttemptId output, WorkerId holder, AttemptId next_attempt,
                                       const WorkerPool& workers, const absl::Status& error) {
  int number = 1;
  if (fetch_round_.has_value()) {
    if (output < fetch_round_->first_repair) return absl::OkStatus();
    // Readers notice a dead worker before its heartbeat does. Such a round was an ordinary loss.
    number = fetch_round_->number + (workers.Contains(fetch_round_->holder) ? 1 : 0);
  }
  fetch_round_ = FetchRound{.number = number, .holder = holder, .first_repair = next_attempt};
  if (number < policy_->max_fetch_rounds) return absl::OkStatus();
  return Annotate(error, absl::StrCat("the task's input could not be read in ", number,
                                      " rounds, although it was recomputed; check the workers' "
                                      "disks and the network between them"));
}

void Setbacks::Avoid(uint32_t task, WorkerId worker) { tasks_[task].avoid.insert(worker); }

void Setbacks::ForgiveAll() {
  tasks_.clear();
  fetch_round_.reset();
}

Restrictions Setbacks::RestrictionsOf(uint32_t task) const {
  const auto found = tasks_.find(task);
  if (found == tasks_.end()) return {};
  return {.avoid = found->second.avoid,
          .suspect = found->second.worker_losses >= policy_->worker_losses_to_suspect};
}

bool Setbacks::MayCopy(uint32_t task) const {
  const auto found = tasks_.find(task);
  if (found == tasks_.end()) return true;
  return found->second.failures + 1 < policy_->max_task_failures &&
         found->second.worker_losses < policy_->worker_losses_to_suspect;
}

}  // namespace weir::scheduler
