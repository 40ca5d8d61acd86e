#include "engine/pipeline/graph/graph.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/pipeline/graph/binder.h"
#include "serde/status.h"

namespace weir::pipeline {

std::string Graph::NameOf(PortId id) const {
  const Step& step = nodes[id.step].step;
  return step.outputs.size() > 1 ? absl::StrCat(step.name, ".", port(id).name) : step.name;
}

std::string Graph::Shown(std::string_view path) const {
  std::string_view inside = path;
  const bool is_inside = absl::ConsumePrefix(&inside, absl::StripSuffix(folder, "/")) &&
                         absl::ConsumePrefix(&inside, "/");
  return std::string(is_inside && !inside.empty() ? inside : path);
}

absl::StatusOr<std::vector<int>> Graph::FindSteps(std::string_view name) const {
  std::vector<int> found;
  for (int i = 0; i < std::ssize(nodes); ++i) {
    const Step& step = nodes[i].step;
    if (step.name == name || (step.foreach == name && !name.empty())) found.push_back(i);
  }
  if (!found.empty()) return found;
  return absl::NotFoundError(Unknown("step", name, StepNames(nodes)));
}

absl::StatusOr<PortId> Graph::FindPort(std::string_view name) const {
  const auto [step_name, port_name] = SplitPortName(name);
  WEIR_ASSIGN_OR_RETURN(const std::vector<int> steps, FindSteps(step_name));
  // A foreach's own name is a step if something reads all of its items.
  const auto named =
      std::ranges::find(steps, step_name, [&](int step) { return nodes[step].step.name; });
  if (named == steps.end() && steps.size() > 1) {
    return absl::NotFoundError(absl::StrCat(step_name, " is a foreach of ", steps.size(),
                                            " steps; name one, such as ",
                                            nodes[steps[0]].step.name));
  }
  const int step = named != steps.end() ? *named : steps[0];
  WEIR_ASSIGN_OR_RETURN(const int port, FindOutput(nodes[step].step, port_name));
  return PortId{step, port};
}

std::vector<bool> Graph::Upstream(const std::vector<int>& steps) const {
  std::vector<bool> upstream(nodes.size());
  for (const int step : steps) upstream[step] = true;
  for (size_t step = nodes.size(); step-- > 0;) {
    if (!upstream[step]) continue;
    for (const PortId source : nodes[step].sources) upstream[source.step] = true;
  }
  return upstream;
}

}  // namespace weir::pipeline
