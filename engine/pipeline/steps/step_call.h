#pragma once

// Steps that are C++ functions. docs/pipelines-cpp.md is the guide.

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/logic.h"

namespace weir {

// What a step's function sees. It runs on the driver, as a job's own code does.
class StepCall {
 public:
  StepCall(const pipeline::Call& call, pipeline::Values& outputs)
      : call_(call), outputs_(outputs) {}

  Context& context() const { return call_.context; }

  // A wrong name or kind of value is reported by each action on the table.
  Table Input(const std::string& port) const;
  // An object's bytes, or those of the file that holds the input.
  absl::StatusOr<std::string> InputBytes(const std::string& port) const;
  // One of the step's own `params`.
  absl::StatusOr<Param> Parameter(std::string_view name) const;

  // The first is for a step with one output.
  void Output(Table table);
  void Output(const std::string& port, Table table);
  // Its product holds exactly these bytes.
  void OutputBytes(const std::string& port, std::string bytes);

 private:
  absl::StatusOr<pipeline::Value> Find(const std::string& port) const;

  const pipeline::Call& call_;
  pipeline::Values& outputs_;
};

using StepFunction = absl::Status (*)(StepCall&);

// Call during static initialisation. Returns true.
bool RegisterStep(std::string name, StepFunction function);

}  // namespace weir

// Lets a pipeline say `cpp: NAME`.
#define WEIR_STEP(name, ...)                                       \
  [[maybe_unused]] static const bool weir_registered_step_##name = \
      ::weir::RegisterStep(#name, __VA_ARGS__)
