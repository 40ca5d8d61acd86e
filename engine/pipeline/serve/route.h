#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/graph/graph.h"

namespace weir::pipeline {

// The part of a graph that lies between served inputs and outputs.
struct Route {
  std::vector<int> steps;      // That each call runs, in order.
  std::set<PortId> constants;  // What they and the outputs need besides.
  // Computed in each call, though the author may have meant their products.
  std::set<PortId> doubtful;
};

// Refuses a step on the route that needs a disk. `state` is as in RunOptions.
absl::StatusOr<Route> FindRoute(const Graph& graph, const Graph::Served& ports,
                                const std::string& state);

}  // namespace weir::pipeline
