#include "engine/pipeline/serve/service.h"

#include <algorithm>
#include <cstdio>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/pipeline/evaluate/evaluate.h"
#include "engine/pipeline/serve/constants.h"
#include "engine/pipeline/serve/route.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// Where a constant is best kept, by who takes it.
enum class Keeping : uint8_t {
  kForQueries,  // In the executor's cache, where a join's hash table stays beside it.
  kForCpp,      // The same, unless it is an object.
  kForPython,   // On the driver. Only the step knows how to decode a file, and does so once.
  kForCaller,   // On the driver.
};

Keeping KeepingFor(const Graph::Node& node) {
  if (node.step.kind == "python") return Keeping::kForPython;
  return node.logic->is_lazy() ? Keeping::kForQueries : Keeping::kForCpp;
}

absl::StatusOr<Value> Keep(Context& context, const Graph::Node& source, const Value& value,
                           Keeping keeping) {
  if (std::holds_alternative<Object>(value)) return value;
  if (const auto* stored = std::get_if<Stored>(&value); stored && stored->schema == nullptr) {
    const bool is_table = HoldsTable(*stored, /*prefers_rows=*/source.logic->is_lazy());
    if (keeping == Keeping::kForPython) {
      if (is_table || KeepingFor(source) != Keeping::kForPython) return value;
      // Now, as a later run may replace the file. A serializer may also have made a folder.
      const absl::StatusOr<Object> object = AsObject(value);
      return object.ok() ? Value(*object) : value;
    }
    if (keeping != Keeping::kForQueries && !is_table) {
      WEIR_ASSIGN_OR_RETURN(Object object, AsObject(value));
      if (stored->product.serializer.format == "json") object.encoding = "json";
      return object;
    }
  }
  if (keeping == Keeping::kForPython || keeping == Keeping::kForCaller) {
    return AsRows(context, value);
  }
  WEIR_ASSIGN_OR_RETURN(const Table table, AsTable(context, value));
  Table cached = table.Cache();
  WEIR_RETURN_IF_ERROR(cached.Count().status());
  return cached;
}

class RouteService final : public Service {
 public:
  RouteService(Context& context, const Graph& graph, Graph::Served ports, Route route)
      : context_(context), graph_(graph), ports_(std::move(ports)), route_(std::move(route)) {
    for (const PortId output : ports_.outputs) ++readers_[output];
    for (const int step : route_.steps) {
      for (const PortId source : graph_.nodes[step].sources) ++readers_[source];
    }
  }

  absl::Status Load(const std::string& state, bool allow_stale) {
    WEIR_ASSIGN_OR_RETURN(const auto values,
                          FindConstants(context_, graph_, route_.constants, state, allow_stale));
    const auto keep = [&](PortId port, Keeping keeping) {
      if (!values.contains(port) || kept_.contains({port, keeping})) return absl::OkStatus();
      absl::StatusOr<Value> value =
          Keep(context_, graph_.nodes[port.step], values.at(port), keeping);
      if (!value.ok())
        return Annotate(value.status(), absl::StrCat("loading ", graph_.NameOf(port)));
      kept_.emplace(std::pair(port, keeping), *std::move(value));
      return absl::OkStatus();
    };
    for (const int step : route_.steps) {
      const Graph::Node& node = graph_.nodes[step];
      for (const PortId source : node.sources) WEIR_RETURN_IF_ERROR(keep(source, KeepingFor(node)));
    }
    for (const PortId port : ports_.outputs) WEIR_RETURN_IF_ERROR(keep(port, Keeping::kForCaller));
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Value>> Call(std::vector<Value> inputs) override {
    if (inputs.size() != ports_.inputs.size()) {
      return absl::InvalidArgumentError(
          absl::StrCat("give one value for each served input: ", ports_.inputs.size(), ", and not ",
                       inputs.size()));
    }
    std::map<PortId, Value> values;
    for (size_t i = 0; i < inputs.size(); ++i) {
      const PortId port = ports_.inputs[i];
      WEIR_ASSIGN_OR_RETURN(Value value, Conform(context_, inputs[i], graph_.port(port).contract,
                                                 absl::StrCat("input ", graph_.NameOf(port))));
      WEIR_RETURN_IF_ERROR(Publish(port, std::move(value), values));
    }
    for (const int step : route_.steps) WEIR_RETURN_IF_ERROR(RunStep(step, values));
    std::vector<Value> outputs;
    for (const PortId port : ports_.outputs) {
      WEIR_RETURN_IF_ERROR(
          Compute(port, outputs.emplace_back(Find(port, Keeping::kForCaller, values))));
    }
    return outputs;
  }

  absl::Status Rehearse(const std::vector<SchemaRef>& inputs) const override {
    std::map<PortId, Value> ready;
    for (const auto& [key, value] : kept_) {
      if (!std::holds_alternative<Object>(value)) ready.emplace(key.first, value);
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] != nullptr) ready.emplace(ports_.inputs[i], Stored{.schema = inputs[i]});
    }
    std::vector<bool> steps(graph_.nodes.size());
    for (const int step : route_.steps) steps[step] = true;
    return Preflight(context_, graph_, steps, ready);
  }

  std::vector<PortId> loaded() const override {
    return {route_.constants.begin(), route_.constants.end()};
  }

 private:
  const Value& Find(PortId port, Keeping keeping, const std::map<PortId, Value>& values) const {
    return route_.constants.contains(port) ? kept_.at({port, keeping}) : values.at(port);
  }

  absl::Status RunStep(int step, std::map<PortId, Value>& values) const {
    const Graph::Node& node = graph_.nodes[step];
    pipeline::Call call = {.context = context_, .step = node.step, .run_id = kServingRunId};
    for (size_t i = 0; i < node.sources.size(); ++i) {
      call.inputs.emplace(node.step.inputs[i].name,
                          Find(node.sources[i], KeepingFor(node), values));
    }
    WEIR_ASSIGN_OR_RETURN(std::vector<Value> outputs, Evaluate(node, std::move(call)));
    for (int index = 0; index < std::ssize(outputs); ++index) {
      const PortId port = {step, index};
      if (!readers_.contains(port) || route_.constants.contains(port) || values.contains(port)) {
        continue;
      }
      WEIR_RETURN_IF_ERROR(Publish(port, std::move(outputs[index]), values));
    }
    return absl::OkStatus();
  }

  // Checks a value, and offers it to its readers. It stays lazy only if it has one.
  absl::Status Publish(PortId id, Value value, std::map<PortId, Value>& values) const {
    OutputPort port = {.name = graph_.port(id).name, .checks = graph_.port(id).checks};
    // The least size of a whole table says nothing of a request's.
    port.checks.min_rows = std::min<int64_t>(port.checks.min_rows, 1);
    const auto readers = readers_.find(id);
    if (!port.checks.empty() || readers == readers_.end() || readers->second > 1) {
      WEIR_RETURN_IF_ERROR(Compute(id, value));
    }
    WEIR_RETURN_IF_ERROR(RunChecks(context_, graph_.nodes[id.step].step, port, value));
    values.emplace(id, std::move(value));
    return absl::OkStatus();
  }

  absl::Status Compute(PortId port, Value& value) const {
    if (!std::holds_alternative<Table>(value)) return absl::OkStatus();
    absl::StatusOr<Rows> rows = AsRows(context_, value);
    if (!rows.ok()) return Annotate(rows.status(), absl::StrCat("computing ", graph_.NameOf(port)));
    value = *std::move(rows);
    return absl::OkStatus();
  }

  Context& context_;
  const Graph& graph_;
  const Graph::Served ports_;
  const Route route_;
  std::map<PortId, int> readers_;
  std::map<std::pair<PortId, Keeping>, Value> kept_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Service>> Service::Start(Context& context, const Graph& graph,
                                                        const Graph::Served& ports,
                                                        const std::string& state,
                                                        bool allow_stale) {
  WEIR_ASSIGN_OR_RETURN(Route route, FindRoute(graph, ports, state));
  for (const PortId port : route.doubtful) {
    std::fprintf(stderr,
                 "weir: %s is computed again from each request; to use its product, list it under "
                 "serve's `load`\n",
                 graph.NameOf(port).c_str());
  }
  auto service = std::make_unique<RouteService>(context, graph, ports, std::move(route));
  WEIR_RETURN_IF_ERROR(service->Load(state, allow_stale));
  return service;
}

}  // namespace weir::pipeline
