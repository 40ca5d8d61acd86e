#include "engine/scheduler/versions.h"

#include <optional>
#include <utility>

#include "engine/scheduler/stage_graph.h"

namespace weir::scheduler {
namespace {

// Returns whether the stage's values had been delivered.
bool Retract(Stage& stage) {
  if (stage.exposure != Exposure::kDelivered) return false;
  stage.exposure = Exposure::kUnseen;
  return true;
}

void DropDescendants(const Stage& changed, AttemptTable& attempts, OutputTable& outputs) {
  Walk(changed.children, &Stage::children, [&](Stage& stage) {
    // Stopping here keeps the cost linear when every task of `changed` differs in turn.
    if (!std::exchange(stage.started, false)) return false;
    attempts.CancelStage(stage);
    outputs.DiscardStage(stage);
    for (Task& task : stage.tasks) task.checksum.reset();
    Retract(stage);
    return true;
  });
}

}  // namespace

absl::Status AdoptVersion(Stage& stage, uint32_t task, uint64_t checksum, AttemptTable& attempts,
                          OutputTable& outputs) {
  const std::optional<uint64_t> old = std::exchange(stage.tasks[task].checksum, checksum);
  if (old.value_or(checksum) == checksum) return absl::OkStatus();
  DropDescendants(stage, attempts, outputs);
  if (!Retract(stage)) return absl::OkStatus();
  return absl::FailedPreconditionError(
      "a user function is not deterministic: this task's lost output was recomputed differently, "
      "and results that came from the first output were already returned; make the function depend "
      "only on its input (no clock, unseeded random numbers or hash-map order), or write its "
      "output to files and read those");
}

void NoteDelivery(const std::vector<Stage*>& targets) {
  Walk(targets, &Stage::parents, [](Stage& stage) {
    if (!stage.started) return false;  // It has no tasks, so it read nothing.
    if (stage.exposure == Exposure::kUnseen) stage.exposure = Exposure::kDelivered;
    return true;
  });
}

}  // namespace weir::scheduler
