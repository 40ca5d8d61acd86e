#pragma once

// Running one step, the same way on disk and in memory. Errors name the step and the port.

#include <map>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/graph/graph.h"
#include "engine/pipeline/model/logic.h"

namespace weir::pipeline {

// Applies the inputs' contracts, runs the logic, and applies the outputs' contracts. Returns a
// value for each output port, in order. A table may still be lazy.
absl::StatusOr<std::vector<Value>> Evaluate(const Graph::Node& node, Call call);

// The value as the contract wants it, if there is one. `port` is for errors.
absl::StatusOr<Value> Conform(Context& context, const Value& value,
                              const std::optional<Contract>& contract, const std::string& port);
absl::Status ConformInputs(const Step& step, Call& call);

// "step delays", or "step split, output train".
std::string NameOf(const Step& step, const OutputPort& port);
// Puts the step's name before an error that does not start with it.
absl::Status InStep(const Step& step, const absl::Status& status);

// Runs a job over the value, if the port has checks.
absl::Status RunChecks(Context& context, const Step& step, const OutputPort& port,
                       const Value& value);

// Finds, before any step runs, the broken contracts and wrong queries among the `steps` that will.
// It goes as far as schemas are known: from files, contracts, and the `ready` values of other
// steps.
absl::Status Preflight(Context& context, const Graph& graph, const std::vector<bool>& steps,
                       const std::map<PortId, Value>& ready);

}  // namespace weir::pipeline
