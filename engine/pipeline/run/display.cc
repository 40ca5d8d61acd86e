#include "engine/pipeline/run/display.h"

#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/driver/driver.h"
#include "engine/driver/watch.h"

namespace weir::pipeline {
namespace {

StepState StateOf(StepOutcome::Result result) {
  using enum StepOutcome::Result;
  if (result == kRan) return StepState::kRan;
  if (result == kSkipped) return StepState::kSkipped;
  return result == kFailed ? StepState::kFailed : StepState::kNotReached;
}

}  // namespace

Display::Display(Context& context, const Graph& graph, const std::vector<bool>& chosen) {
  Watch* const watch = weir::internal::DriverOf(context).watch();
  if (watch == nullptr) return;
  std::vector<ShownStep> steps;
  for (const Graph::Node& node : graph.nodes) {
    std::set<int> sources;
    for (const PortId source : node.sources) sources.insert(source.step);
    steps.push_back({node.step.name,
                     node.step.kind,
                     node.step.line > 0 ? absl::StrCat(graph.file, ":", node.step.line) : "",
                     {sources.begin(), sources.end()}});
  }
  board_ = &watch->steps();
  board_->Show(std::move(steps));
  for (int step = 0; step < std::ssize(chosen); ++step) {
    if (!chosen[step]) board_->Set(step, StepState::kSkipped, "not asked for");
  }
}

void Display::Started(int step, std::string_view reason) const {
  if (board_ != nullptr) board_->Set(step, StepState::kRunning, reason);
}

void Display::Ended(int step, const StepOutcome& outcome) const {
  if (board_ != nullptr) board_->Set(step, StateOf(outcome.result), outcome.reason);
}

}  // namespace weir::pipeline
