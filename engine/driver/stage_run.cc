#include "engine/driver/stage_run.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/executor/heavy_keys.h"

namespace weir {

std::string StageRun::Operators() const {
  constexpr size_t kMostNames = 8;
  std::vector<std::string_view> names;
  for (const OperatorSpec& op : stage_.spec.operators) {
    if (!op.label.empty())
      names.push_back(std::string_view(op.label).substr(0, op.label.find(' ')));
  }
  if (names.size() > kMostNames) {
    names.erase(names.begin() + kMostNames / 2, names.end() - kMostNames / 2);
    names.insert(names.begin() + kMostNames / 2, "...");
  }
  return absl::StrJoin(names, " > ");
}

std::string StageRun::Title() const {
  return absl::StrCat("stage ", stage_.spec.id, " (", Operators(), ")");
}

std::vector<CutTask> StageRun::Plan(absl::FunctionRef<const StageShape&(StageId)> parent,
                                    int slots) {
  std::vector<CutTask> tasks = CutTasks(stage_, parent, slots);
  shape_.keeps_partitions = stage_.kind == Stage::Kind::kCache;
  for (const CutTask& task : tasks) shape_.tasks.push_back(task.range);
  tasks_.resize(tasks.size());
  spec_message_ =
      std::make_shared<const std::string>(EncodeMessage(ExecutorUpdate{.stage = stage_.spec}));
  return tasks;
}

void StageRun::NoteLaunch(absl::Time now) {
  failed_ = false;
  if (attempts_++ == 0) first_launch_ = last_finish_ = now;
}

void StageRun::Accept(uint32_t index, AttemptId attempt, WorkerId worker, TaskOutcome outcome,
                      absl::Time now, Counters& totals) {
  Task& task = tasks_[index];
  task.attempt = attempt;
  task.worker = worker;
  task.result = std::move(outcome.result);
  memory_bytes_ += outcome.output.memory_bytes - task.memory_bytes;
  task.memory_bytes = outcome.output.memory_bytes;
  task.output_bytes = outcome.operators.back().traffic.bytes;
  task.nanoseconds = outcome.nanoseconds;
  ++finished_;
  last_finish_ = now;
  task_time_ += absl::Nanoseconds(outcome.nanoseconds);
  if (stage_.kind != Stage::Kind::kSample) {
    for (const auto& [name, value] : task.counters) totals[name] -= value;
    task.counters = std::move(outcome.counters);
    for (const auto& [name, value] : task.counters) totals[name] += value;
  }
  if (std::exchange(task.ever_finished, true)) return;

  const std::vector<int64_t>& weights = outcome.output.weights;
  if (shape_.weights.size() < weights.size()) shape_.weights.resize(weights.size());
  for (size_t i = 0; i < weights.size(); ++i) shape_.weights[i] += weights[i];
  for (size_t i = 0; i < operator_stats_.size(); ++i) {
    operator_stats_[i].rows += outcome.operators[i].rows;
    operator_stats_[i].bytes_read += outcome.operators[i].bytes_read;
    operator_stats_[i].nanoseconds += outcome.operators[i].nanoseconds;
    operator_stats_[i].traffic += outcome.operators[i].traffic;
    operator_stats_[i].spilled += outcome.operators[i].spilled;
  }
  MergeHeavyKeys(std::move(outcome.operators.back().heavy_keys), operator_stats_.back().heavy_keys);
}

void StageRun::Discard(uint32_t index, AttemptId attempt) {
  Task& task = tasks_[index];
  if (task.attempt != attempt) return;
  task.attempt = 0;
  task.result = std::string();
  --finished_;
  table_message_ = nullptr;
}

std::vector<AttemptId> StageRun::OutputsOn(WorkerId worker) const {
  std::vector<AttemptId> outputs;
  for (const Task& task : tasks_) {
    if (task.attempt != 0 && task.worker == worker) outputs.push_back(task.attempt);
  }
  return outputs;
}

TaskRange StageRun::PartitionsOf(size_t task) const {
  if (shape_.keeps_partitions) return shape_.tasks[task];
  return {.end = stage_.spec.operators.back().partitions};
}

std::vector<TaskRange> StageRun::PartitionsOn(WorkerId worker) const {
  std::vector<TaskRange> ranges;
  for (size_t i = 0; i < tasks_.size(); ++i) {
    if (tasks_[i].attempt != 0 && tasks_[i].worker == worker) ranges.push_back(PartitionsOf(i));
  }
  return ranges;
}

std::optional<WorkerId> StageRun::HolderOf(AttemptId output) const {
  const auto task = std::ranges::find(tasks_, output, &Task::attempt);
  return task == tasks_.end() ? std::nullopt : std::optional(task->worker);
}

StageResult StageRun::TakeResult() {
  StageResult result = {.memory_bytes = memory_bytes_};
  for (Task& task : tasks_) {
    result.attempts.push_back(task.attempt);
    result.results.push_back(std::move(task.result));
  }
  return result;
}

const std::shared_ptr<const std::string>& StageRun::TableMessage(
    absl::FunctionRef<std::string(WorkerId)> address) {
  if (table_message_ != nullptr) return table_message_;
  ExecutorUpdate update;
  OutputTable& table = update.table.emplace();
  table.stage = stage_.spec.id;
  for (size_t i = 0; i < tasks_.size(); ++i) {
    const Task& task = tasks_[i];
    const TaskRange held = PartitionsOf(i);
    table.entries.push_back({task.attempt, task.worker, held.begin, held.end});
    if (!table.addresses.contains(task.worker)) table.addresses[task.worker] = address(task.worker);
  }
  table_message_ = std::make_shared<const std::string>(EncodeMessage(update));
  return table_message_;
}

}  // namespace weir
