#include "engine/pipeline/evaluate/evaluate.h"

#include <cerrno>
#include <cstdio>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "arrow/table.h"
#include "engine/io/file.h"
#include "engine/pipeline/evaluate/contract.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

bool IsKnownToMeet(const Value& value, const Contract& contract) {
  if (const auto* rows = std::get_if<Rows>(&value)) return Meets(*(*rows)->schema(), contract);
  const auto* stored = std::get_if<Stored>(&value);
  return stored != nullptr && stored->schema != nullptr && Meets(*stored->schema, contract);
}

// For a file that the step wrote by itself. One that has the contract's columns is kept as it is.
// Any other steps aside, for the caller to store what the contract makes of it.
absl::StatusOr<Value> ConformWritten(Context& context, Stored stored, const Contract& contract,
                                     const std::string& port) {
  WEIR_ASSIGN_OR_RETURN(const Table table, AsTable(context, stored, contract));
  WEIR_ASSIGN_OR_RETURN(const SchemaRef schema, table.Schema());
  if (Meets(*schema, contract)) {
    // Text is only checked against its types where it is read.
    WEIR_RETURN_IF_ERROR(Sql(context, "SELECT count(t) FROM t", {{"t", table}}).Collect().status());
    return stored;
  }
  const std::string path(absl::StripSuffix(stored.product.path, "/"));
  stored.product.path = std::string(path).insert(path.rfind('/') + 1, "as-written-");
  if (std::rename(path.c_str(), stored.product.path.c_str()) != 0) {
    return FileError(errno, "rename", path);
  }
  return Conform(context, stored, contract, port);
}

absl::Status CheckPorts(const Step& step, const Values& values) {
  std::vector<std::string> ports;
  for (const OutputPort& port : step.outputs) ports.push_back(port.name);
  const auto is_set = [&](const std::string& port) { return values.contains(port); };
  if (values.size() == ports.size() && std::ranges::all_of(ports, is_set)) return absl::OkStatus();
  const auto list = [](const auto& names) {
    return names.empty() ? std::string("nothing") : absl::StrJoin(names, ", ");
  };
  return absl::InvalidArgumentError(absl::StrCat("step ", step.name, ": it gave ",
                                                 list(std::views::keys(values)), ", and must give ",
                                                 list(ports)));
}

absl::Status ReadOwnWay(const Graph::Node& node, Call& call) {
  for (const InputPort& port : node.step.inputs) {
    const auto input = call.inputs.find(port.name);
    if (!port.contract.has_value() || input == call.inputs.end()) continue;
    if (const auto* stored = std::get_if<Stored>(&input->second)) {
      WEIR_ASSIGN_OR_RETURN(input->second, node.logic->ReadTable(call, port.name, *stored));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Value> StoreOwnWay(const Graph::Node& node, const Call& call, const OutputPort& port,
                                  const Value& value) {
  const bool is_table = std::holds_alternative<Table>(value) || std::holds_alternative<Rows>(value);
  if (!is_table || !call.staged.contains(port.name)) return value;
  WEIR_ASSIGN_OR_RETURN(Value result, node.logic->StoreTable(call, port.name, value));
  if (auto* stored = std::get_if<Stored>(&result)) {
    WEIR_RETURN_IF_ERROR(RunChecks(call.context, node.step, port, value));
    stored->is_checked = true;
  }
  return result;
}

}  // namespace

std::string NameOf(const Step& step, const OutputPort& port) {
  return absl::StrCat("step ", step.name, step.outputs.size() > 1 ? ", output " + port.name : "");
}

absl::StatusOr<Value> Conform(Context& context, const Value& value,
                              const std::optional<Contract>& contract, const std::string& port) {
  if (!contract.has_value() || IsKnownToMeet(value, *contract)) return value;
  const absl::StatusOr<Table> table = AsTable(context, value, contract);
  if (!table.ok()) return Annotate(table.status(), port);
  return Apply(*contract, *table, port);
}

absl::Status ConformInputs(const Step& step, Call& call) {
  for (const InputPort& port : step.inputs) {
    const auto input = call.inputs.find(port.name);
    if (!port.contract.has_value() || input == call.inputs.end()) continue;
    WEIR_ASSIGN_OR_RETURN(input->second,
                          Conform(call.context, input->second, port.contract,
                                  absl::StrCat("step ", step.name, ", input ", port.name)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<Value>> Evaluate(const Graph::Node& node, Call call) {
  const Step& step = node.step;
  if (const absl::Status read = ReadOwnWay(node, call); !read.ok()) return InStep(step, read);
  WEIR_RETURN_IF_ERROR(ConformInputs(step, call));
  const absl::StatusOr<Values> values = node.logic->Run(call);
  if (!values.ok()) return InStep(step, values.status());
  WEIR_RETURN_IF_ERROR(CheckPorts(step, *values));
  std::vector<Value> outputs;
  for (const OutputPort& port : step.outputs) {
    const Value& value = values->at(port.name);
    const auto* stored = std::get_if<Stored>(&value);
    const auto staged = call.staged.find(port.name);
    const bool is_written = stored != nullptr && staged != call.staged.end() &&
                            stored->product.path == staged->second.path;
    absl::StatusOr<Value> output =
        is_written && port.contract.has_value() && !IsKnownToMeet(value, *port.contract)
            ? ConformWritten(call.context, *stored, *port.contract, NameOf(step, port))
            : Conform(call.context, value, port.contract, NameOf(step, port));
    if (output.ok()) output = StoreOwnWay(node, call, port, *output);
    if (!output.ok()) return InStep(step, output.status());
    outputs.push_back(*std::move(output));
  }
  return outputs;
}

absl::Status InStep(const Step& step, const absl::Status& status) {
  const std::string name = absl::StrCat("step ", step.name);
  std::string_view message = status.message();
  const bool is_named = absl::ConsumePrefix(&message, name) && message.find_first_of(":, ") == 0;
  return is_named ? status : Annotate(status, name);
}

}  // namespace weir::pipeline
