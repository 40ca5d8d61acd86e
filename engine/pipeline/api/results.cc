#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/pipeline/api/footing.h"
#include "engine/pipeline/api/pipeline.h"
#include "engine/pipeline/serve/service.h"
#include "serde/status.h"

namespace weir {

std::vector<StepOutcome> PipelineRun::outcomes() const {
  return run_ == nullptr ? std::vector<StepOutcome>() : run_->outcomes();
}

std::string PipelineRun::Summary() const { return pipeline::SummaryTable(outcomes()); }

absl::StatusOr<pipeline::Value> PipelineRun::Find(std::string_view port) const {
  if (run_ == nullptr) return status_;
  WEIR_ASSIGN_OR_RETURN(const pipeline::PortId id, graph_->FindPort(port));
  WEIR_RETURN_IF_ERROR(footing_->Check(id));
  return run_->Output(id);
}

Table PipelineRun::Output(std::string_view port) const {
  const absl::StatusOr<pipeline::Value> value = Find(port);
  if (!value.ok()) return {*context_, value.status()};
  absl::StatusOr<Table> table = pipeline::AsTable(*context_, *value);
  return table.ok() ? *std::move(table) : Table(*context_, Annotate(table.status(), port));
}

absl::StatusOr<std::string> PipelineRun::OutputBytes(std::string_view port) const {
  WEIR_ASSIGN_OR_RETURN(const pipeline::Value value, Find(port));
  const absl::StatusOr<pipeline::Object> object = pipeline::AsObject(value);
  if (!object.ok()) return Annotate(object.status(), port);
  return *object->bytes;
}

absl::StatusOr<PipelineService::Tables> PipelineService::Call(const Tables& inputs) const {
  if (std::ranges::contains(inputs, nullptr)) return absl::InvalidArgumentError("an input is null");
  WEIR_ASSIGN_OR_RETURN(const std::vector<pipeline::Value> values,
                        service_->Call({inputs.begin(), inputs.end()}));
  Tables outputs;
  for (const pipeline::Value& value : values) {
    const auto* rows = std::get_if<pipeline::Rows>(&value);
    if (rows == nullptr) {
      return absl::InvalidArgumentError(
          absl::StrCat(graph_->NameOf(graph_->served->outputs[outputs.size()]), " is no table"));
    }
    outputs.push_back(*rows);
  }
  return outputs;
}

}  // namespace weir
