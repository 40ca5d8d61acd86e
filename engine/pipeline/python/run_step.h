#pragma once

#include "absl/status/statusor.h"
#include "engine/pipeline/model/logic.h"
#include "engine/pipeline/python/recipe.h"
#include "engine/pipeline/python/step_memory.h"

namespace weir::pipeline {

// Runs the step to its end: in a job, or in this process's own child if it is a side effect or the
// context is in memory.
absl::StatusOr<Values> RunPythonStep(const Recipe& recipe, StepMemory& memory, const Call& call);

// As in Logic.
absl::StatusOr<Value> UnserializeTable(const Recipe& recipe, StepMemory& memory, const Call& call,
                                       const std::string& input, const Stored& stored);
absl::StatusOr<Value> SerializeTable(const Recipe& recipe, StepMemory& memory, const Call& call,
                                     const std::string& output, const Value& table);

}  // namespace weir::pipeline
