#pragma once

#include "engine/pipeline/graph/graph.h"
#include "engine/pipeline/model/problems.h"

namespace weir::pipeline {

// Moves each node after its sources, and reports the cycles that prevent it.
void Order(Graph& graph, Problems& problems);

}  // namespace weir::pipeline
