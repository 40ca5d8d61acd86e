#pragma once

#include <compare>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/description.h"
#include "engine/pipeline/model/logic.h"

namespace weir::pipeline {

// Indexes into Graph::nodes, and into that step's outputs.
struct PortId {
  int step = 0;
  int port = 0;

  auto operator<=>(const PortId&) const = default;
};

// A pipeline that has been checked, with every name bound. Immutable.
struct Graph {
  struct Node {
    // Complete: it has each port that its logic implies, with contracts and serializers. A side
    // effect has no output, and any other step at least one.
    Step step;
    std::shared_ptr<const Logic> logic;
    std::vector<PortId> sources;  // One for each of the step's inputs.
  };
  struct Served {
    std::vector<PortId> inputs;
    std::vector<PortId> outputs;
    std::optional<std::vector<PortId>> loaded;  // As Serving::load.
  };

  std::string file;
  std::string folder;
  // Each after its sources, and otherwise in the author's order. Where an input takes several items
  // of a foreach, a further sql step joins their rows.
  std::vector<Node> nodes;
  std::optional<Served> served;

  const OutputPort& port(PortId id) const { return nodes[id.step].step.outputs[id.port]; }
  // "step", or "step.port" if the step has several.
  std::string NameOf(PortId id) const;
  // A path from the pipeline's folder if it lies inside, and otherwise as it is.
  std::string Shown(std::string_view path) const;

  // Each error names the nearest valid name. A foreach's name gives all of its steps.
  absl::StatusOr<std::vector<int>> FindSteps(std::string_view name) const;
  absl::StatusOr<PortId> FindPort(std::string_view name) const;
  // For each step, whether it is one of `steps` or upstream of one.
  std::vector<bool> Upstream(const std::vector<int>& steps) const;
};

// The error lists every problem. No step's work runs, and nothing is written.
absl::StatusOr<Graph> Resolve(Description description, const Environment& environment);
// The same after a LoadFile() that may have found `problems`. No product may overlap `state`, an
// absolute RunOptions::state.
absl::StatusOr<Graph> Resolve(Description description, const Environment& environment,
                              const std::string& state, Problems& problems);

}  // namespace weir::pipeline
