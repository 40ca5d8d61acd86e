#pragma once

#include "engine/pipeline/model/logic.h"

namespace weir::pipeline {

const StepKind& PythonKind();

}  // namespace weir::pipeline
