#include "engine/pipeline/run/wiring.h"

#include <algorithm>
#include <utility>

#include "serde/status.h"

namespace weir::pipeline {

bool HasProduct(const Step& step) {
  return std::ranges::any_of(step.outputs,
                             [](const OutputPort& port) { return port.product.has_value(); });
}

std::vector<std::string> ProductsOfSteps(const Graph& graph, const std::vector<bool>& steps) {
  std::vector<std::string> products;
  for (size_t step = 0; step < steps.size(); ++step) {
    for (const OutputPort& port : graph.nodes[step].step.outputs) {
      if (steps[step] && port.product.has_value()) products.push_back(port.product->path);
    }
  }
  return products;
}

absl::StatusOr<std::vector<int>> FindAllSteps(const Graph& graph,
                                              const std::vector<std::string>& names) {
  std::vector<int> steps;
  for (const std::string& name : names) {
    WEIR_ASSIGN_OR_RETURN(const std::vector<int> found, graph.FindSteps(name));
    steps.append_range(found);
  }
  return steps;
}

Wiring::Wiring(const Graph& graph, std::set<PortId> given)
    : graph_(graph), given_(std::move(given)), into_(size()), out_of_(size()) {
  for (int step = 0; step < size(); ++step) {
    for (const PortId source : graph.nodes[step].sources) {
      if (is_given(source)) continue;
      into_[step].push_back({source, step});
      out_of_[source.step].push_back({source, step});
    }
  }
}

std::vector<bool> Wiring::Choose(std::vector<int> steps) const {
  if (steps.empty()) {
    std::vector<bool> is_end(size(), true);
    for (const PortId port : given_) is_end[port.step] = false;
    for (int step = 0; step < size(); ++step) {
      if (is_end[step] && out_of_[step].empty()) steps.push_back(step);
    }
  }
  std::vector<bool> chosen(size());
  for (const int step : steps) {
    const auto ports = static_cast<int>(this->step(step).outputs.size());
    chosen[step] = ports == 0;
    for (int port = 0; port < ports; ++port) chosen[step] = chosen[step] || !is_given({step, port});
  }
  for (int step = size() - 1; step >= 0; --step) {
    if (!chosen[step]) continue;
    for (const Edge& edge : into_[step]) chosen[edge.from.step] = true;
  }
  return chosen;
}

std::vector<int> Wiring::WithUnstoredSources(int step,
                                             absl::FunctionRef<bool(int)> is_known) const {
  std::set<int> found = {step};
  for (std::vector<int> open = {step}; !open.empty();) {
    const int reader = open.back();
    open.pop_back();
    for (const Edge& edge : into_[reader]) {
      const int source = edge.from.step;
      if (!has_product(edge.from) && !is_known(source) && found.insert(source).second) {
        open.push_back(source);
      }
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace weir::pipeline
