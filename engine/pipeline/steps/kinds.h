#pragma once

#include <vector>

#include "engine/pipeline/model/logic.h"

namespace weir::pipeline {

// In the order in which the manual lists them.
const std::vector<const StepKind*>& StepKinds();

// Whether the program has registered a function for `cpp` steps.
bool HasCppSteps();

const StepKind& ReadKind();
const StepKind& SqlKind();
const StepKind& CppKind();
const StepKind& CommandKind();

}  // namespace weir::pipeline
