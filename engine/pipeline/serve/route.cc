#include "engine/pipeline/serve/route.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/pipeline/model/problems.h"
#include "engine/pipeline/run/run.h"
#include "engine/pipeline/serve/constants.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// Which values change from call to call, if the `loaded` ones do not.
class Variation {
 public:
  Variation(const Graph& graph, const Graph::Served& ports, const std::set<PortId>& loaded)
      : graph_(graph), ports_(ports), loaded_(loaded) {
    for (const Graph::Node& node : graph.nodes) {
      by_request_.push_back(
          std::ranges::any_of(node.sources, [&](PortId id) { return FollowsRequest(id); }));
      by_clock_.push_back(
          ReadsClock(*node.logic) ||
          std::ranges::any_of(node.sources, [&](PortId id) { return FollowsClock(id); }));
    }
  }

  bool IsInput(PortId port) const { return std::ranges::contains(ports_.inputs, port); }
  bool FollowsRequest(PortId port) const {
    return IsInput(port) || (!loaded_.contains(port) && by_request_[port.step]);
  }
  bool Varies(PortId port) const { return FollowsRequest(port) || FollowsClock(port); }
  bool IsComputed(PortId port) const { return !IsInput(port) && Varies(port); }

 private:
  // A product holds the time of its run, and is loaded only if stale ones are allowed.
  bool FollowsClock(PortId port) const {
    return !loaded_.contains(port) && !graph_.port(port).product && by_clock_[port.step];
  }

  const Graph& graph_;
  const Graph::Served& ports_;
  const std::set<PortId>& loaded_;
  std::vector<bool> by_request_;
  std::vector<bool> by_clock_;
};

bool HoldsObject(const Graph& graph, PortId port, const std::string& state) {
  const std::optional<Product>& product = graph.port(port).product;
  if (!product || graph.nodes[port.step].logic->is_lazy()) return false;
  const Stored stored = LastProduct(graph, port, state).value_or(Stored{.product = *product});
  return !HoldsTable(stored, /*prefers_rows=*/false);
}

// The node's sources that follow from the request.
std::set<PortId> FromRequest(const Graph::Node& node, const Variation& variation) {
  std::set<PortId> ports(node.sources.begin(), node.sources.end());
  std::erase_if(ports, [&](PortId port) { return !variation.FollowsRequest(port); });
  return ports;
}

// A model follows from the table that requests replace, yet must not be trained on each of them.
// It is known by being a stored object that a step takes beside something else from the request.
std::set<PortId> FindModels(const Graph& graph, const Graph::Served& ports,
                            const std::string& state) {
  std::set<PortId> models;
  const Variation variation(graph, ports, models);
  std::vector<bool> needed(graph.nodes.size());
  for (const PortId output : ports.outputs) {
    if (variation.IsComputed(output)) needed[output.step] = true;
  }
  for (int step = std::ssize(graph.nodes) - 1; step >= 0; --step) {
    if (!needed[step]) continue;
    const std::set<PortId> varying = FromRequest(graph.nodes[step], variation);
    // From the last, so that of two objects the one nearer to the request is computed.
    size_t left = varying.size();
    for (const PortId source : std::views::reverse(varying)) {
      if (variation.IsInput(source)) continue;
      if (left > 1 && !std::ranges::contains(ports.outputs, source) &&
          HoldsObject(graph, source, state)) {
        models.insert(source);
        --left;
      } else {
        needed[source.step] = true;
      }
    }
  }
  return models;
}

// A table in a model's place may as well be meant to follow the request, so it is only pointed out.
void AddDoubts(const Graph& graph, const Graph::Served& ports, const Variation& variation,
               Route& route) {
  for (const int step : route.steps) {
    const std::set<PortId> varying = FromRequest(graph.nodes[step], variation);
    for (const PortId source : varying) {
      if (varying.size() > 1 && variation.IsComputed(source) && graph.port(source).product &&
          !std::ranges::contains(ports.outputs, source)) {
        route.doubtful.insert(source);
      }
    }
  }
}

void CheckNeedsNoDisk(const Graph& graph, const Graph::Node& node, Problems& problems) {
  const Signature& signature = node.logic->signature();
  if (signature.needs_products || node.step.kind == "external") {
    problems.Add(node.step.line,
                 absl::StrCat("step ", node.step.name, " would run on each request, but ",
                              node.step.kind, " steps need files; write it in SQL, Python or C++, ",
                              "or list it under serve's `load` to take its product as it is"));
  } else if (!signature.reads.empty()) {
    problems.Add(
        node.step.line,
        absl::StrCat("step ", node.step.name, " would read ", graph.Shown(signature.reads[0]),
                     " on each request; give the file a `read` step, which is loaded once"));
  }
}

}  // namespace

absl::StatusOr<Route> FindRoute(const Graph& graph, const Graph::Served& ports,
                                const std::string& state) {
  const std::set<PortId> loaded = ports.loaded.has_value()
                                      ? std::set(ports.loaded->begin(), ports.loaded->end())
                                      : FindModels(graph, ports, state);
  const Variation variation(graph, ports, loaded);
  Route route;
  std::vector<bool> needed(graph.nodes.size());
  const auto need = [&](PortId port) {
    if (variation.IsComputed(port)) needed[port.step] = true;
    if (!variation.Varies(port)) route.constants.insert(port);
  };
  std::ranges::for_each(ports.outputs, need);
  Problems problems(graph.file);
  for (int step = std::ssize(graph.nodes) - 1; step >= 0; --step) {
    if (!needed[step]) continue;
    route.steps.push_back(step);
    CheckNeedsNoDisk(graph, graph.nodes[step], problems);
    std::ranges::for_each(graph.nodes[step].sources, need);
  }
  if (!problems.empty()) return problems.status();
  std::ranges::reverse(route.steps);
  if (!ports.loaded.has_value()) AddDoubts(graph, ports, variation, route);
  return route;
}

}  // namespace weir::pipeline
