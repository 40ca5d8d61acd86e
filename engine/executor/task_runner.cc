#include "engine/executor/task_runner.h"

#include <algorithm>
#include <exception>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "engine/executor/operator.h"
#include "engine/shuffle/lost_outputs.h"
#include "serde/status.h"

namespace weir {
namespace {

std::unique_ptr<Operator> BuildSink(TaskContext& task, Workspace workspace) {
  constexpr size_t kLeastMemoryLimit = size_t{512} << 10;
  const StageSpec& stage = *task.stage;
  const int64_t takers = std::ranges::count_if(stage.operators, &OperatorSpec::takes_memory);
  workspace.memory_limit =
      std::max<size_t>(stage.task_memory / std::max<int64_t>(takers, 1) / 2, kLeastMemoryLimit);
  workspace.codec = {stage.reflective ? serde::Codec::kReflective : serde::Codec::kRegistered,
                     stage.registration_required};
  workspace.zstd_level = stage.zstd_level;

  task.outcome.operators.resize(stage.operators.size());
  std::vector<std::unique_ptr<Operator>> operators;
  for (uint32_t index = 0; index < stage.operators.size(); ++index) {
    const OperatorSpec& spec = stage.operators[index];
    workspace.spilled = &task.outcome.operators[index].spilled;
    OperatorSetup setup = {spec, index, task, workspace, {}};
    for (const uint32_t input : spec.inputs) setup.inputs.push_back(std::move(operators[input]));
    operators.push_back(FindFactory(spec.factory)(setup));
  }
  return std::move(operators.back());
}

absl::Status Run(TaskContext& task, const Workspace& workspace) {
  const TaskRange& range = task.spec.range;
  task.partition = range.begin;
  WEIR_RETURN_IF_ERROR(workspace.cancellation->Check());
  std::unique_ptr<Operator> sink;
  try {
    sink = BuildSink(task, workspace);
    sink->Open(range.begin, range.end);
  } catch (const std::exception& error) {
    return absl::UnknownError(absl::StrCat("setting up the task: ", error.what()));
  }
  for (uint32_t partition = range.begin; partition < range.end && !task.satisfied; ++partition) {
    task.partition = partition;
    const absl::Status status = sink->Produce(partition, [](Batch&) { return absl::OkStatus(); });
    if (!task.satisfied) WEIR_RETURN_IF_ERROR(status);
  }
  return sink->Finish();
}

}  // namespace

void RunTask(TaskContext& task, OutputStore& store, PeerClient* peers, Cancellation& cancellation) {
  const int64_t start = absl::GetCurrentTimeNanos();
  const absl::Status status =
      Run(task, {.store = &store, .peers = peers, .cancellation = &cancellation});
  task.outcome.nanoseconds = absl::GetCurrentTimeNanos() - start;
  if (status.ok()) return;

  task.outcome = {};
  task.outcome.error_code =
      static_cast<int>(cancellation.cancelled() ? absl::StatusCode::kCancelled : status.code());
  task.outcome.error = absl::StrCat("partition ", task.partition, ": ", status.message());
  task.outcome.lost_outputs = LostOutputs(status);
  // A damaged spill is this task's own: only running it again helps.
  std::erase_if(task.outcome.lost_outputs, OutputStore::IsSpill);
}

}  // namespace weir
