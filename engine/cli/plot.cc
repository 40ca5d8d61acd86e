#include "engine/pipeline/plot/plot.h"

#include <filesystem>
#include <iostream>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "engine/cli/pipeline_command.h"
#include "engine/cli/verb.h"
#include "engine/io/file.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

struct PlotCommand {
  std::vector<Flag> Flags() {
    std::vector<Flag> flags = {
        {.name = "output",
         .value_name = "FILE",
         .help = "Where to write: FILE.svg or FILE.mmd (default: standard output)",
         .set = SetText(output),
         .has_variable = false},
        {.name = "format",
         .value_name = "NAME",
         .help = "svg or mermaid (default: by --output, or else svg)",
         .set = SetText(format),
         .has_variable = false}};
    flags.append_range(shared.Flags(/*runs_jobs=*/false));
    return flags;
  }

  absl::StatusOr<bool> WantsMermaid() const {
    if (format == "svg" || format == "mermaid") return format == "mermaid";
    if (!format.empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat("--format=", format, ": expected svg or mermaid"));
    }
    const auto is = [&](const char* suffix) { return absl::EndsWithIgnoreCase(output, suffix); };
    if (output.empty() || is(".svg")) return false;
    if (is(".mmd") || is(".mermaid")) return true;
    return absl::InvalidArgumentError(absl::StrCat(
        "--output=", output, ": end the name in .svg or .mmd, or give --format svg or mermaid"));
  }

  // The steps that the command line names, with all that they read.
  absl::StatusOr<std::vector<bool>> ChosenSteps() const {
    const pipeline::Graph& graph = shared.graph;
    if (shared.args.empty()) return std::vector(graph.nodes.size(), true);
    std::vector<int> named;
    for (const std::string& name : shared.args) {
      WEIR_ASSIGN_OR_RETURN(const std::vector<int> steps, graph.FindSteps(name));
      named.append_range(steps);
    }
    return graph.Upstream(named);
  }

  PipelineCommand shared;
  std::string output;
  std::string format;
};

// A slip must not cost the pipeline's file, an input or a product.
absl::Status Save(const std::string& path, std::string_view plot) {
  if (std::error_code absent; std::filesystem::is_regular_file(path, absent)) {
    WEIR_ASSIGN_OR_RETURN(const std::string earlier, ReadFile(path));
    if (!earlier.empty() && !pipeline::IsPlot(earlier)) {
      return absl::FailedPreconditionError(absl::StrCat(
          "--output: ", path, " is not an earlier plot; choose another name, or remove it"));
    }
  }
  return WriteFile(path, plot);
}

std::string Help() { return FlagHelp(PlotCommand().Flags()); }

absl::Status DrawPipeline(absl::Span<const std::string> words) {
  PlotCommand command;
  WEIR_RETURN_IF_ERROR(command.shared.Load(words, command.Flags()));
  WEIR_ASSIGN_OR_RETURN(const bool mermaid, command.WantsMermaid());
  WEIR_ASSIGN_OR_RETURN(const std::vector<bool> chosen, command.ChosenSteps());
  const pipeline::Graph& graph = command.shared.graph;
  const auto statuses = pipeline::Survey(graph, {.state = command.shared.state});
  // The shape of a pipeline is worth seeing where its data or its state is out of reach.
  if (!statuses.ok()) {
    std::cerr << "weir: the plot shows no status: " << statuses.status().message() << "\n";
  }
  const pipeline::Plot plot =
      pipeline::MakePlot(graph, chosen, statuses.value_or(std::vector<pipeline::StepStatus>()));
  const std::string text = mermaid ? pipeline::Mermaid(plot) : pipeline::Svg(plot);
  if (!command.output.empty()) return AsFailure(Save(command.output, text));
  if (std::cout << text << std::flush) return absl::OkStatus();
  return absl::UnavailableError("cannot write the plot to standard output");
}

}  // namespace

constinit const Verb kPlot = {
    .name = "plot",
    .arguments = "[pipeline.yaml] [STEP...]",
    .summary = "Draws a pipeline, with its ports, products and the status of each step.",
    .examples =
        "  weir plot --output pipeline.svg\n"
        "  weir plot train --format mermaid\n",
    .flag_help = Help,
    .run = DrawPipeline,
};

}  // namespace weir::cli
