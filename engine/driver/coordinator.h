#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "engine/cluster/cluster.h"
#include "engine/driver/executor_mirror.h"
#include "engine/driver/history.h"
#include "engine/driver/progress.h"
#include "engine/driver/stage_report.h"
#include "engine/driver/stage_run.h"
#include "engine/plan/options.h"
#include "engine/scheduler/scheduler.h"

namespace weir {

// What the planner sizes stages for.
struct Capacity {
  int slots = 1;
  int64_t task_memory = 0;
  bool on_one_machine = true;
};

// Tells the scheduler what happens, and carries its commands to executors. All calls come from one
// thread, and none blocks.
class Coordinator {
 public:
  // Gets the result of each target.
  using JobDone = absl::AnyInvocable<void(absl::StatusOr<std::vector<StageResult>>) &&>;

  Coordinator(const Options& options, Cluster& cluster);

  void Declare(Stage stage, std::vector<StageId> parents, std::string step);
  void Evict(StageId stage);
  void Release(StageId stage);
  void DropBlob(BlobId blob);
  void Submit(std::vector<StageId> targets, bool delivers, JobDone done);

  // As in ClusterListener.
  void WorkerJoined(WorkerId worker, WorkerInfo info);
  void WorkerDraining(WorkerId worker);
  void WorkerLost(WorkerId worker, const absl::Status& cause);
  void WorkerUnusable(const absl::Status& cause);
  void TaskDone(WorkerId worker, AttemptId attempt, TaskOutcome outcome);
  void TaskRefused(AttemptId attempt);
  void ExecutorLogged(WorkerId worker, const std::string& text);
  void ExecutorDied(WorkerId worker, AttemptId culprit, const std::string& report);

  // Call after each round of the calls above, and by the time that it returns.
  absl::Duration Tick();

  Capacity capacity() const { return capacity_; }
  int64_t counter(const std::string& name) { return counters_[name]; }
  Report MakeReport() const;
  // The part of the report that no live stage holds.
  Report& past() { return released_; }

 private:
  struct Worker {
    WorkerInfo info;
    ExecutorMirror executor;
    bool draining = false;
  };
  struct Attempt {
    scheduler::TaskRef task;
    WorkerId worker;
  };
  struct Job {
    std::vector<StageId> targets;
    JobDone done;
    absl::Time start;
  };

  void Deliver(scheduler::Event event);
  void Do(const scheduler::PlanStage& command);
  void Do(const scheduler::LaunchAttempt& command);
  void Do(const scheduler::CancelAttempt& command);
  void Do(const scheduler::AcceptOutput& command);
  void Do(const scheduler::DiscardOutput& command);
  void Do(const scheduler::FinishJob& command);

  void SendInputs(const StageRun& run, const TaskRange& range, ExecutorMirror& executor);
  int UsableSlots(const WorkerInfo& info) const;
  void CancelReadersOf(WorkerId worker);
  void SeparateFromHolder(const Attempt& reader, AttemptId output, const absl::Status& cause);
  std::vector<AttemptId> AttemptsOn(WorkerId worker) const;
  void CancelJobs(const absl::Status& reason, std::optional<StageId> with_target = std::nullopt);
  void Recount();
  void ShowProgress(absl::Time now);
  void AddStage(const StageRun& run, Report& report) const;
  void Announce(const absl::Status& worker_news);

  const Options& options_;
  Cluster& cluster_;
  scheduler::Scheduler scheduler_;
  std::deque<scheduler::Event> events_;
  absl::Time now_;  // On a clock that never goes back.
  absl::Time next_tick_;

  std::map<StageId, StageRun> stages_;
  std::map<WorkerId, Worker> workers_;
  absl::flat_hash_map<AttemptId, Attempt> attempts_;
  std::map<JobId, Job> jobs_;
  JobId next_job_ = 0;
  TaskOutcome outcome_;  // Of the attempt whose success is being delivered.

  Capacity capacity_;
  std::optional<absl::Time> without_workers_since_;
  std::string last_worker_news_;
  // By address: the peers with which a worker's transfers have failed, in either direction.
  std::map<std::string, std::set<std::string>> cut_off_from_;
  Counters counters_;
  Report released_;                 // Of the stages that are gone.
  std::optional<History> history_;  // Only if the driver is watched.
  ProgressLine progress_;
};

}  // namespace weir
