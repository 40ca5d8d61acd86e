#include "engine/pipeline/serve/constants.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/pipeline/evaluate/contract.h"
#include "engine/pipeline/evaluate/evaluate.h"
#include "engine/pipeline/model/problems.h"
#include "engine/pipeline/run/run.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// Where the values of some ports come from.
struct Origins {
  std::map<PortId, Value> values;  // At first, of products.
  std::set<int> steps;             // That must be evaluated for the rest.
};

// `take` gives a product's value, or nothing to have its step evaluated.
Origins Trace(const Graph& graph, std::vector<PortId> ports,
              absl::FunctionRef<std::optional<Stored>(PortId)> take) {
  Origins origins;
  while (!ports.empty()) {
    const PortId port = ports.back();
    ports.pop_back();
    if (origins.values.contains(port)) continue;
    if (std::optional<Stored> stored = graph.port(port).product ? take(port) : std::nullopt) {
      origins.values.emplace(port, *std::move(stored));
    } else if (origins.steps.insert(port.step).second) {
      ports.append_range(graph.nodes[port.step].sources);
    }
  }
  return origins;
}

absl::Status EvaluateSteps(Context& context, const Graph& graph, bool is_for_values,
                           Origins& origins) {
  for (const int step : origins.steps) {
    const Graph::Node& node = graph.nodes[step];
    Call call = {.context = context, .step = node.step, .run_id = kServingRunId};
    for (size_t i = 0; i < node.sources.size(); ++i) {
      call.inputs.emplace(node.step.inputs[i].name, origins.values.at(node.sources[i]));
    }
    WEIR_ASSIGN_OR_RETURN(std::vector<Value> outputs, Evaluate(node, std::move(call)));
    for (int port = 0; port < std::ssize(outputs); ++port) {
      if (is_for_values) {
        // Otherwise each reader would see another time.
        if (ReadsClock(*node.logic)) {
          WEIR_ASSIGN_OR_RETURN(outputs[port], AsRows(context, outputs[port]));
        }
        WEIR_RETURN_IF_ERROR(RunChecks(context, node.step, node.step.outputs[port], outputs[port]));
      }
      origins.values.emplace(PortId{step, port}, std::move(outputs[port]));
    }
  }
  return absl::OkStatus();
}

absl::Status CheckUpToDate(const Graph& graph, const std::map<PortId, Value>& products,
                           const std::string& state) {
  if (products.empty()) return absl::OkStatus();
  std::set<int> steps;
  RunOptions options = {.side_effects = false, .state = state};
  for (const auto& [port, value] : products) {
    if (steps.insert(port.step).second) options.steps.push_back(graph.nodes[port.step].step.name);
  }
  constexpr std::string_view kAsItIs = "pass --allow-stale to serve the product as it is";
  const absl::StatusOr<std::vector<StepStatus>> survey = Survey(graph, options);
  if (!survey.ok()) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot tell whether the products are up to date: ", survey.status().message(),
                     "; or ", kAsItIs));
  }
  Problems problems(graph.file);
  for (const int step : steps) {
    if ((*survey)[step].state == StepStatus::State::kUpToDate) continue;
    problems.Add(graph.nodes[step].step.line,
                 absl::StrCat("step ", graph.nodes[step].step.name, " is out of date (",
                              absl::StrJoin((*survey)[step].reasons, "; "),
                              "); run the pipeline first, or ", kAsItIs));
  }
  return problems.empty() ? absl::OkStatus() : problems.status();
}

}  // namespace

absl::StatusOr<std::map<PortId, Value>> FindConstants(Context& context, const Graph& graph,
                                                      const std::set<PortId>& ports,
                                                      const std::string& state, bool allow_stale) {
  Problems problems(graph.file);
  Origins origins = Trace(graph, {ports.begin(), ports.end()}, [&](PortId port) {
    const absl::StatusOr<Stored> stored = LastProduct(graph, port, state);
    if (stored.ok()) return *stored;
    const Product& product = *graph.port(port).product;
    problems.Add(product.line, absl::StrCat("serving loads ", graph.NameOf(port), " from ",
                                            graph.Shown(product.path), ", so run the pipeline ",
                                            "first: ", stored.status().message()));
    return Stored{};
  });
  if (!problems.empty()) return problems.status();
  if (!allow_stale) WEIR_RETURN_IF_ERROR(CheckUpToDate(graph, origins.values, state));
  WEIR_RETURN_IF_ERROR(EvaluateSteps(context, graph, true, origins));
  std::erase_if(origins.values, [&](const auto& entry) { return !ports.contains(entry.first); });
  return std::move(origins.values);
}

SchemaRef FindSchema(Context& context, const Graph& graph, PortId port, const std::string& state) {
  if (const std::optional<Contract>& contract = graph.port(port).contract)
    return SchemaOf(*contract);
  Origins origins = Trace(graph, {port}, [&](PortId id) -> std::optional<Stored> {
    const absl::StatusOr<Stored> stored = LastProduct(graph, id, state);
    return stored.ok() ? std::optional(*stored) : std::nullopt;
  });
  for (const int step : origins.steps) {
    if (!graph.nodes[step].logic->is_lazy()) return nullptr;
  }
  // A server need not have the files that requests replace.
  if (!EvaluateSteps(context, graph, false, origins).ok()) return nullptr;
  const absl::StatusOr<Table> table = AsTable(context, origins.values.at(port));
  return table.ok() ? table->Schema().value_or(nullptr) : nullptr;
}

bool ReadsClock(const Logic& logic) {
  return logic.is_lazy() && !logic.FindIngredients().value_or(Ingredients()).varies.empty();
}

bool HoldsTable(const Stored& stored, bool prefers_rows) {
  if (stored.schema != nullptr || stored.product.path.ends_with('/')) return true;
  const std::string& format = stored.product.serializer.format;
  if (stored.product.by_fallback || format.empty()) return false;
  return prefers_rows || (format != "text" && format != "json");
}

}  // namespace weir::pipeline
