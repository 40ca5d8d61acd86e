#include "engine/pipeline/graph/order.h"

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/types/span.h"

namespace weir::pipeline {
namespace {

struct Visit {
  int step;
  size_t next_source = 0;
};

// Each step of `cycle` reads the next, and the last reads the first.
void ReportCycle(const Graph& graph, absl::Span<const Visit> cycle, Problems& problems) {
  constexpr size_t kMostShown = 12;
  const Step& first = graph.nodes[cycle[0].step].step;
  if (cycle.size() == 1) {
    problems.Add(first.line, absl::StrCat("step ", first.name, " is in a cycle: it reads itself; ",
                                          "name it differently from its inputs"));
    return;
  }
  std::string path;
  for (const Visit& visit : cycle.first(std::min(cycle.size(), kMostShown))) {
    absl::StrAppend(&path, graph.nodes[visit.step].step.name, " -> ");
  }
  if (cycle.size() > kMostShown) absl::StrAppend(&path, cycle.size() - kMostShown, " more -> ");
  problems.Add(first.line,
               absl::StrCat("steps are in a cycle, each reading the next: ", path, first.name));
}

// Depth first, with a stack of its own, as a chain may be as long as the pipeline.
std::vector<int> SourcesFirst(const Graph& graph, Problems& problems) {
  constexpr int kNew = -1;
  constexpr int kDone = -2;
  std::vector<int> depths(graph.nodes.size(), kNew);  // In `path`.
  std::vector<int> order;
  std::vector<Visit> path;
  const auto enter = [&](int step) {
    if (depths[step] >= 0) ReportCycle(graph, absl::MakeSpan(path).subspan(depths[step]), problems);
    if (depths[step] != kNew) return;
    depths[step] = std::ssize(path);
    path.push_back({step});
  };
  for (int step = 0; step < std::ssize(graph.nodes); ++step) {
    for (enter(step); !path.empty();) {
      Visit& visit = path.back();
      const std::vector<PortId>& sources = graph.nodes[visit.step].sources;
      if (visit.next_source < sources.size()) {
        enter(sources[visit.next_source++].step);
        continue;
      }
      depths[visit.step] = kDone;
      order.push_back(visit.step);
      path.pop_back();
    }
  }
  return order;
}

}  // namespace

void Order(Graph& graph, Problems& problems) {
  std::vector<int> places(graph.nodes.size());
  std::vector<Graph::Node> ordered;
  for (const int step : SourcesFirst(graph, problems)) {
    places[step] = std::ssize(ordered);
    ordered.push_back(std::move(graph.nodes[step]));
  }
  graph.nodes = std::move(ordered);
  const auto renumber = [&](std::vector<PortId>& ports) {
    for (PortId& port : ports) port.step = places[port.step];
  };
  for (Graph::Node& node : graph.nodes) renumber(node.sources);
  if (graph.served) {
    renumber(graph.served->inputs);
    renumber(graph.served->outputs);
    if (graph.served->loaded) renumber(*graph.served->loaded);
  }
}

}  // namespace weir::pipeline
