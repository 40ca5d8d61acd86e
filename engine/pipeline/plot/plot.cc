#include "engine/pipeline/plot/plot.h"

#include <array>
#include <utility>

#include "absl/strings/str_cat.h"

namespace weir::pipeline {
namespace {

Plot::Box BoxOf(const Graph& graph, const Step& step) {
  constexpr std::array kEffects = {"", ", side effect", ", side effect on change"};
  Plot::Box box = {.name = step.name,
                   .kind = absl::StrCat(step.kind, kEffects[std::to_underlying(step.side_effect)]),
                   .is_side_effect = step.side_effect != SideEffect::kNo};
  for (const OutputPort& port : step.outputs) {
    const bool is_unnamed = step.outputs.size() == 1 && port.name == kOnlyPort;
    box.outputs.push_back({.port = is_unnamed ? "" : port.name,
                           .product = port.product ? graph.Shown(port.product->path) : ""});
  }
  return box;
}

}  // namespace

Plot MakePlot(const Graph& graph, const std::vector<bool>& chosen,
              const std::vector<StepStatus>& statuses) {
  constexpr std::array kStates = {"up to date", "out of date", "blocked"};
  Plot plot;
  std::vector<int> box_of(graph.nodes.size());
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    if (!chosen[index]) continue;
    const Graph::Node& node = graph.nodes[index];
    box_of[index] = static_cast<int>(plot.boxes.size());
    Plot::Box& box = plot.boxes.emplace_back(BoxOf(graph, node.step));
    for (size_t input = 0; input < node.sources.size(); ++input) {
      const PortId source = node.sources[input];
      box.inputs.push_back({node.step.inputs[input].name, {box_of[source.step], source.port}});
    }
    if (statuses.empty()) continue;
    box.status = kStates[std::to_underlying(statuses[index].state)];
    box.reasons = statuses[index].reasons;
  }
  return plot;
}

bool IsPlot(std::string_view text) {
  return (text.starts_with("<svg ") && text.contains("\n.up-to-date .box {")) ||
         (text.starts_with("flowchart ") && text.contains("\n  classDef up_to_date "));
}

}  // namespace weir::pipeline
