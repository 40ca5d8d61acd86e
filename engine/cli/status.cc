#include "serde/status.h"

#include <algorithm>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "engine/cli/pipeline_command.h"
#include "engine/cli/verb.h"
#include "engine/pipeline/run/run.h"

namespace weir::cli {
namespace {

using pipeline::StepStatus;

std::string_view Word(StepStatus::State state) {
  if (state == StepStatus::State::kBlocked) return "blocked";
  return state == StepStatus::State::kUpToDate ? "up to date" : "out of date";
}

absl::Status PrintStatus(const PipelineCommand& command) {
  const pipeline::Graph& graph = command.graph;
  std::vector<int> named;
  for (const std::string& name : command.args) {
    WEIR_ASSIGN_OR_RETURN(const std::vector<int> steps, graph.FindSteps(name));
    named.append_range(steps);
  }
  const std::vector<bool> is_shown =
      named.empty() ? std::vector<bool>(graph.nodes.size(), true) : graph.Upstream(named);
  WEIR_ASSIGN_OR_RETURN(const std::vector<StepStatus> statuses,
                        pipeline::Survey(graph, {.steps = command.args, .state = command.state}));
  int width = 4;
  for (size_t i = 0; i < statuses.size(); ++i) {
    if (is_shown[i]) width = std::max<int>(width, graph.nodes[i].step.name.size());
  }
  const auto print = [&](std::string_view step, std::string_view state, std::string_view why) {
    const std::string row = absl::StrFormat("%-*s  %-11s  %s", width, step, state, why);
    std::cout << absl::StripTrailingAsciiWhitespace(row) << "\n";
  };
  print("step", "status", "why");
  for (size_t i = 0; i < statuses.size(); ++i) {
    if (!is_shown[i]) continue;
    print(graph.nodes[i].step.name, Word(statuses[i].state),
          absl::StrJoin(statuses[i].reasons, "; "));
  }
  return absl::OkStatus();
}

absl::Status Status(absl::Span<const std::string> words) {
  PipelineCommand command;
  WEIR_RETURN_IF_ERROR(command.Load(words, command.Flags(false)));
  return AsFailure(PrintStatus(command));
}

std::string Help() { return FlagHelp(PipelineCommand().Flags(false)); }

}  // namespace

constinit const Verb kStatus = {
    .name = "status",
    .arguments = "[pipeline.yaml] [STEP...] [flags]",
    .summary = "Says which steps of a pipeline would run, and why.",
    .examples =
        "  weir status\n"
        "  weir status delays --param year=2024\n",
    .flag_help = Help,
    .run = Status,
};

}  // namespace weir::cli
