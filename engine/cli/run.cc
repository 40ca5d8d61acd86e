#include "engine/pipeline/run/run.h"

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include "engine/cli/pipeline_command.h"
#include "engine/cli/verb.h"
#include "engine/dataset/context.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

struct Settings {
  PipelineCommand command;
  RunOptions run = {.keeps_outputs = false};
  bool no_side_effects = false;
};

std::vector<Flag> Flags(Settings& settings) {
  std::vector<Flag> flags = {
      {"force", "", "Runs the named steps, or all, and replaces products that are not Weir's own.",
       SetSwitch(settings.run.force), false},
      {"no-side-effects", "", "Computes all that leads up to side effects, and writes nothing.",
       SetSwitch(settings.no_side_effects)},
      {"parallel", "N", "The most steps at a time. Default: 8, or the slots if there are more.",
       SetCount(settings.run.parallel)},
  };
  flags.append_range(settings.command.Flags(true));
  return flags;
}

// A table under a name that no format has is more often a slip than a choice.
void PointOutFallbacks(const PipelineCommand& command, const std::vector<StepOutcome>& outcomes) {
  const pipeline::Graph& graph = command.graph;
  for (int index = 0; index < std::ssize(graph.nodes); ++index) {
    const pipeline::Step& step = graph.nodes[index].step;
    for (int port = 0; port < std::ssize(step.outputs); ++port) {
      const auto& product = step.outputs[port].product;
      if (!product || !product->by_fallback || step.serializers.fallback) continue;
      const auto outcome = std::ranges::find(outcomes, step.name, &StepOutcome::step);
      if (outcome == outcomes.end() || outcome->result != StepOutcome::Result::kRan) continue;
      const auto stored = pipeline::LastProduct(graph, {index, port}, command.state);
      if (!stored.ok() || stored->schema == nullptr) continue;
      std::cerr << "weir: " << graph.Shown(product->path)
                << " holds Arrow, since no format has its extension; to choose, give the product a "
                   "`format`, or the pipeline's `serializers` a `fallback`\n";
    }
  }
}

absl::Status Run(absl::Span<const std::string> words) {
  Settings settings;
  PipelineCommand& command = settings.command;
  WEIR_RETURN_IF_ERROR(command.Load(words, Flags(settings)));
  WEIR_ASSIGN_OR_RETURN(const auto context, command.NewContext());
  settings.run.steps = command.args;
  settings.run.side_effects = !settings.no_side_effects;
  settings.run.state = command.state;
  const auto run = pipeline::Run::Execute(*context, command.graph, settings.run);
  absl::Status status = run->status();
  status.Update(context->WriteReport(status));
  if (settings.run.side_effects) PointOutFallbacks(command, run->outcomes());
  if (!run->outcomes().empty()) std::cout << pipeline::SummaryTable(run->outcomes()) << std::flush;
  return AsFailure(status);
}

std::string Help() {
  Settings settings;
  return FlagHelp(Flags(settings));
}

}  // namespace

constinit const Verb kRun = {
    .name = "run",
    .arguments = "[pipeline.yaml] [STEP...] [flags]",
    .summary = "Runs the steps of a pipeline that are out of date.",
    .examples =
        "  weir run\n"
        "  weir run reports/pipeline.yaml delays --force\n"
        "  weir run --param year=2024 --no-side-effects\n",
    .flag_help = Help,
    .run = Run,
};

}  // namespace weir::cli
