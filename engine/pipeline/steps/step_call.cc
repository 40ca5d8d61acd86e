#include "engine/pipeline/steps/step_call.h"

#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir {

absl::StatusOr<pipeline::Value> StepCall::Find(const std::string& port) const {
  const auto found = call_.inputs.find(port);
  if (found != call_.inputs.end()) return found->second;
  return absl::InvalidArgumentError(
      pipeline::Unknown("input", port, {std::from_range, std::views::keys(call_.inputs)}));
}

Table StepCall::Input(const std::string& port) const {
  const absl::StatusOr<pipeline::Value> value = Find(port);
  if (!value.ok()) return {context(), value.status()};
  absl::StatusOr<Table> table = pipeline::AsTable(context(), *value);
  if (!table.ok()) return {context(), Annotate(table.status(), absl::StrCat("input ", port))};
  return *std::move(table);
}

absl::StatusOr<std::string> StepCall::InputBytes(const std::string& port) const {
  WEIR_ASSIGN_OR_RETURN(const pipeline::Value value, Find(port));
  const absl::StatusOr<pipeline::Object> object = pipeline::AsObject(value);
  if (!object.ok()) return Annotate(object.status(), absl::StrCat("input ", port));
  return *object->bytes;
}

absl::StatusOr<Param> StepCall::Parameter(std::string_view name) const {
  if (const Param* value = call_.step.params.Find(name)) return *value;
  return absl::InvalidArgumentError(
      absl::StrCat(pipeline::Unknown("parameter", name, call_.step.params.keys()),
                   " (a function sees only its step's own `params`)"));
}

void StepCall::Output(Table table) {
  const auto& ports = call_.step.outputs;
  Output(ports.size() == 1 ? ports[0].name : pipeline::kOnlyPort, std::move(table));
}

void StepCall::Output(const std::string& port, Table table) {
  outputs_.insert_or_assign(port, std::move(table));
}

void StepCall::OutputBytes(const std::string& port, std::string bytes) {
  outputs_.insert_or_assign(
      port, pipeline::Object{.encoding = "bytes",
                             .bytes = std::make_shared<const std::string>(std::move(bytes))});
}

}  // namespace weir
