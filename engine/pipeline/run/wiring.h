#pragma once

#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/pipeline/graph/graph.h"

namespace weir::pipeline {

bool HasProduct(const Step& step);
// Whether the step runs for its own sake, and not only when another needs its value.
inline bool IsLasting(const Step& step) {
  return HasProduct(step) || step.side_effect != SideEffect::kNo;
}
inline bool KeepsProgress(const Step& step) { return step.kind == "external"; }
// Its code is read when it starts. That of other kinds may have been loaded before.
inline bool StartsProgram(const Step& step) { return step.kind == "command"; }

// The paths of the products of those `steps` that are set.
std::vector<std::string> ProductsOfSteps(const Graph& graph, const std::vector<bool>& steps);

// The steps of all `names`.
absl::StatusOr<std::vector<int>> FindAllSteps(const Graph& graph,
                                              const std::vector<std::string>& names);

// A graph's edges in both directions, without those from ports whose value is given.
class Wiring {
 public:
  struct Edge {
    PortId from;
    int to = 0;
  };

  Wiring(const Graph& graph, std::set<PortId> given);

  const Graph& graph() const { return graph_; }
  int size() const { return static_cast<int>(graph_.nodes.size()); }
  const Step& step(int index) const { return graph_.nodes[index].step; }
  bool is_given(PortId port) const { return given_.contains(port); }
  bool has_product(PortId port) const { return graph_.port(port).product.has_value(); }

  const std::vector<Edge>& into(int step) const { return into_[step]; }
  const std::vector<Edge>& out_of(int step) const { return out_of_[step]; }

  // For each step, whether it is one of `steps` or feeds one. No `steps` stands for all but those
  // that given values replace.
  std::vector<bool> Choose(std::vector<int> steps) const;
  // `step`, last, after those whose values reach it through no product. The search does not go
  // through a step that `is_known`.
  std::vector<int> WithUnstoredSources(int step, absl::FunctionRef<bool(int)> is_known) const;

 private:
  const Graph& graph_;
  const std::set<PortId> given_;
  std::vector<std::vector<Edge>> into_;
  std::vector<std::vector<Edge>> out_of_;
};

}  // namespace weir::pipeline
