#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "engine/driver/report.h"
#include "engine/plan/planner.h"
#include "engine/plan/stage.h"
#include "engine/plan/task.h"
#include "engine/plan/task_cutter.h"

namespace weir {

// The driver's record of one stage: its tasks, and what they gave. It grows with the number of
// tasks and of partitions, never with their product.
class StageRun {
 public:
  struct Task {
    AttemptId attempt = 0;  // Zero while it has no output.
    WorkerId worker = 0;
    bool ever_finished = false;
    int64_t memory_bytes = 0;
    int64_t output_bytes = 0;
    int64_t nanoseconds = 0;
    std::string result;
    Counters counters;
  };

  StageRun(Stage stage, std::string step)
      : stage_(std::move(stage)),
        step_(std::move(step)),
        operator_stats_(stage_.spec.operators.size()) {}

  const Stage& stage() const { return stage_; }
  // The step of a pipeline that it runs for, if any.
  const std::string& step() const { return step_; }
  const std::vector<Task>& tasks() const { return tasks_; }
  const StageShape& shape() const { return shape_; }
  // "stage 2 (ReadLines > Map > ReduceByKey)".
  std::string Title() const;
  std::string Operators() const;

  std::vector<CutTask> Plan(absl::FunctionRef<const StageShape&(StageId)> parent, int slots);
  void NoteLaunch(absl::Time now);
  // One of its tasks has failed a job.
  void NoteFailure() { failed_ = true; }
  // Makes `outcome` the task's. Its counters replace those of an earlier attempt in `totals`.
  void Accept(uint32_t task, AttemptId attempt, WorkerId worker, TaskOutcome outcome,
              absl::Time now, Counters& totals);
  // Does nothing unless `attempt` is the task's accepted one.
  void Discard(uint32_t task, AttemptId attempt);

  size_t finished_tasks() const { return finished_; }
  std::vector<AttemptId> OutputsOn(WorkerId worker) const;
  // The partitions that are incomplete without the outputs on `worker`.
  std::vector<TaskRange> PartitionsOn(WorkerId worker) const;
  std::optional<WorkerId> HolderOf(AttemptId output) const;
  int64_t memory_bytes() const { return memory_bytes_; }
  // REQUIRES: every task has finished.
  StageResult TakeResult();

  // Updates for executors. A new table is a new string. REQUIRES: Plan(), and for the table that
  // every task has finished.
  const std::shared_ptr<const std::string>& spec_message() const { return spec_message_; }
  const std::shared_ptr<const std::string>& TableMessage(
      absl::FunctionRef<std::string(WorkerId)> address);

  // Rows and bytes count each task once. Times include reruns.
  const std::vector<OperatorStats>& operator_stats() const { return operator_stats_; }
  bool failed() const { return failed_; }
  int attempts() const { return attempts_; }
  absl::Duration elapsed() const { return last_finish_ - first_launch_; }
  absl::Duration task_time() const { return task_time_; }

 private:
  TaskRange PartitionsOf(size_t task) const;

  Stage stage_;
  std::string step_;
  StageShape shape_;
  std::vector<Task> tasks_;
  size_t finished_ = 0;
  int64_t memory_bytes_ = 0;
  std::shared_ptr<const std::string> spec_message_;
  std::shared_ptr<const std::string> table_message_;

  std::vector<OperatorStats> operator_stats_;
  bool failed_ = false;
  int attempts_ = 0;
  absl::Time first_launch_;
  absl::Time last_finish_;
  absl::Duration task_time_;
};

}  // namespace weir
