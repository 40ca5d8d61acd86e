#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/table.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/conform.h"
#include "engine/pipeline/evaluate/contract.h"
#include "engine/pipeline/evaluate/evaluate.h"

namespace weir::pipeline {
namespace {

// Plans each step by itself, over empty tables in place of what other steps make. A text file's
// guessed types may be too narrow, so a fault is believed only after a pass with certain ones.
class Rehearsal {
 public:
  Rehearsal(Context& context, const Graph& graph, const std::map<PortId, Value>& ready,
            bool is_certain)
      : context_(context), graph_(graph), is_certain_(is_certain), problems_(graph.file) {
    for (const auto& [port, value] : ready) {
      const auto* stored = std::get_if<Stored>(&value);
      const bool is_unread = stored != nullptr && stored->schema != nullptr;
      Remember(port, is_unread ? Empty(stored->schema) : value);
    }
  }

  absl::Status Run(const std::vector<bool>& steps) {
    for (int i = 0; i < std::ssize(steps); ++i) {
      if (!steps[i]) continue;
      const Step& step = graph_.nodes[i].step;
      problems_.Check(step.line, "", InStep(step, Rehearse(i)));
    }
    return problems_.status();
  }

 private:
  static Value Empty(const SchemaRef& schema) { return *arrow::Table::MakeEmpty(schema); }

  void Remember(PortId port, Value value) { known_.insert_or_assign(port, std::move(value)); }

  absl::StatusOr<SchemaRef> SchemaOf(const Value& value) const {
    if (const auto* rows = std::get_if<Rows>(&value)) return (*rows)->schema();
    WEIR_ASSIGN_OR_RETURN(const Table table, AsTable(context_, value));
    WEIR_ASSIGN_OR_RETURN(const TableNode plan, is_certain_ ? table.Plan() : table.GuessPlan());
    return plan.schema;
  }

  absl::Status Rehearse(int index) {
    const Graph::Node& node = graph_.nodes[index];
    const Step& step = node.step;
    for (int port = 0; port < std::ssize(step.outputs); ++port) {
      const std::optional<Contract>& contract = step.outputs[port].contract;
      if (contract.has_value()) Remember({index, port}, Empty(pipeline::SchemaOf(*contract)));
    }
    Call call = {.context = context_, .step = step};
    WEIR_RETURN_IF_ERROR(GatherInputs(node, call));
    if (node.logic->is_lazy() && call.inputs.size() == step.inputs.size()) {
      WEIR_ASSIGN_OR_RETURN(const std::vector<Value> outputs, Evaluate(node, std::move(call)));
      for (int port = 0; port < std::ssize(outputs); ++port) {
        // A file that is only handed on need not be a table.
        if (std::holds_alternative<Stored>(outputs[port])) {
          Remember({index, port}, outputs[port]);
          continue;
        }
        WEIR_ASSIGN_OR_RETURN(const SchemaRef schema, SchemaOf(outputs[port]));
        Remember({index, port}, Empty(schema));
      }
    }
    for (int port = 0; port < std::ssize(step.outputs); ++port) {
      WEIR_RETURN_IF_ERROR(CheckNames({index, port}));
    }
    return absl::OkStatus();
  }

  absl::Status GatherInputs(const Graph::Node& node, Call& call) const {
    for (size_t i = 0; i < node.sources.size(); ++i) {
      const auto source = known_.find(node.sources[i]);
      if (source == known_.end()) continue;
      // A step's own serializer may have written it, for this step's own to read.
      const auto* stored = std::get_if<Stored>(&source->second);
      if (stored != nullptr && !node.logic->is_lazy() &&
          (stored->product.by_fallback || !graph_.nodes[source->first.step].logic->is_lazy())) {
        continue;
      }
      call.inputs.emplace(node.step.inputs[i].name, source->second);
    }
    WEIR_RETURN_IF_ERROR(ConformInputs(node.step, call));
    for (const InputPort& port : node.step.inputs) {
      if (!port.contract.has_value()) continue;
      if (call.inputs.contains(port.name))
        WEIR_RETURN_IF_ERROR(SchemaOf(call.inputs.at(port.name)).status());
      call.inputs.insert_or_assign(port.name, Empty(pipeline::SchemaOf(*port.contract)));
    }
    return absl::OkStatus();
  }

  // Of the columns that the port's checks and its product name.
  absl::Status CheckNames(PortId id) const {
    const OutputPort& port = graph_.port(id);
    std::vector<std::string> names = port.checks.not_null;
    for (const auto& key : port.checks.unique) names.append_range(key);
    if (port.product.has_value()) names.append_range(port.product->partition_by);
    if (names.empty() || !known_.contains(id)) return absl::OkStatus();
    WEIR_ASSIGN_OR_RETURN(const SchemaRef schema, SchemaOf(known_.at(id)));
    for (const std::string& name : names) {
      if (FindColumn(*schema, name) >= 0) continue;
      return absl::InvalidArgumentError(Unknown("column", name, schema->field_names()));
    }
    return absl::OkStatus();
  }

  Context& context_;
  const Graph& graph_;
  const bool is_certain_;
  Problems problems_;
  std::map<PortId, Value> known_;
};

}  // namespace

absl::Status Preflight(Context& context, const Graph& graph, const std::vector<bool>& steps,
                       const std::map<PortId, Value>& ready) {
  if (Rehearsal(context, graph, ready, false).Run(steps).ok()) return absl::OkStatus();
  return Rehearsal(context, graph, ready, true).Run(steps);
}

}  // namespace weir::pipeline
