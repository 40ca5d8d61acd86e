#include "engine/scheduler/output_table.h"

#include <variant>

namespace weir::scheduler {

void OutputTable::Accept(AttemptId id, const Output& output) {
  Stage& stage = graph_.Get(output.task.stage);
  outputs_.emplace(id, output);
  if (stage.output_on_worker) held_.emplace(output.worker, id);
  graph_.SetState(stage, output.task.task, Done{.output = id, .worker = output.worker});
  commands_.emplace_back(AcceptOutput{.attempt = id, .task = output.task, .worker = output.worker});
}

void OutputTable::Refuse(AttemptId id, const Output& output) {
  commands_.emplace_back(
      DiscardOutput{.attempt = id, .task = output.task, .worker = output.worker});
}

std::optional<Output> OutputTable::Discard(AttemptId id) {
  const auto node = outputs_.extract(id);
  if (node.empty()) return std::nullopt;
  const Output& output = node.mapped();
  held_.erase({output.worker, id});
  graph_.SetState(graph_.Get(output.task.stage), output.task.task, Pending{});
  Refuse(id, output);
  return output;
}

void OutputTable::DiscardStage(Stage& stage) {
  for (uint32_t task = 0; stage.done > 0; ++task) {
    if (const auto* done = std::get_if<Done>(&stage.tasks[task].state)) Discard(done->output);
  }
}

void OutputTable::DiscardHeldBy(WorkerId worker) {
  auto next = held_.lower_bound({worker, 0});
  while (next != held_.end() && next->first == worker) Discard((next++)->second);
}

}  // namespace weir::scheduler
