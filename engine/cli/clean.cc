#include <iostream>
#include <string>
#include <vector>

#include "engine/cli/pipeline_command.h"
#include "engine/cli/verb.h"
#include "engine/pipeline/run/run.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

struct Settings {
  PipelineCommand command;
  bool force = false;
};

std::vector<Flag> Flags(Settings& settings) {
  std::vector<Flag> flags = {
      {"force", "", "Also removes products that were edited.", SetSwitch(settings.force), false}};
  flags.append_range(settings.command.Flags(false));
  return flags;
}

absl::Status Clean(absl::Span<const std::string> words) {
  Settings settings;
  PipelineCommand& command = settings.command;
  WEIR_RETURN_IF_ERROR(command.Load(words, Flags(settings)));
  const auto products = pipeline::Clean(
      command.graph, {.steps = command.args, .force = settings.force, .state = command.state});
  if (!products.ok()) return AsFailure(products.status());
  if (products->empty()) std::cout << "there is nothing to remove\n";
  for (const pipeline::CleanedProduct& product : *products) {
    if (product.kept_because.empty()) {
      std::cout << "removed " << product.path << "\n";
    } else {
      std::cout << "kept " << product.path << ": " << product.kept_because << "\n";
    }
  }
  return absl::OkStatus();
}

std::string Help() {
  Settings settings;
  return FlagHelp(Flags(settings));
}

}  // namespace

constinit const Verb kClean = {
    .name = "clean",
    .arguments = "[pipeline.yaml] [STEP...] [flags]",
    .summary = "Removes the products that Weir wrote for a pipeline, and nothing else.",
    .examples =
        "  weir clean\n"
        "  weir clean delays --force\n",
    .flag_help = Help,
    .run = Clean,
};

}  // namespace weir::cli
