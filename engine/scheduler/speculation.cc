#include "engine/scheduler/speculation.h"

#include <cstddef>
#include <optional>
#include <variant>

namespace weir::scheduler {
namespace {

bool IsStraggling(const Policy& policy, const Stage& stage, absl::Duration age) {
  const auto quorum =
      static_cast<size_t>(policy.speculation_quantile * static_cast<double>(stage.tasks.size()));
  const std::optional<absl::Duration> median = stage.task_time.Get();
  return stage.done >= quorum && median.has_value() && age > *median * policy.straggler_factor;
}

bool MayCopy(const Stage& stage, uint32_t task) {
  return stage.runnable() && !std::get<Running>(stage.tasks[task].state).copy.has_value() &&
         stage.setbacks.MayCopy(task);
}

}  // namespace

void CopyStragglers(const Policy& policy, StageGraph& graph, const WorkerPool& workers,
                    AttemptTable& attempts, absl::Time now) {
  // The copies join the end of this map, and are too young to be copied themselves.
  for (const auto& [id, attempt] : attempts.oldest_first()) {
    const absl::Duration age = now - attempt.start;
    if (age < policy.min_straggler_time || !workers.AnyFree()) return;
    if (attempt.cancelled) continue;
    Stage& stage = graph.Get(attempt.task.stage);
    const uint32_t task = attempt.task.task;
    if (!IsStraggling(policy, stage, age) || !MayCopy(stage, task)) continue;
    Restrictions elsewhere = stage.setbacks.RestrictionsOf(task);
    elsewhere.avoid.insert(attempt.worker);
    if (const std::optional<WorkerId> worker = workers.Freest(elsewhere)) {
      attempts.Launch(stage, task, *worker, now);
    }
  }
}

}  // namespace weir::scheduler
