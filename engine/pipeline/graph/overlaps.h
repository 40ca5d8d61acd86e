#pragma once

#include <string>

#include "engine/pipeline/graph/graph.h"
#include "engine/pipeline/graph/paths.h"
#include "engine/pipeline/model/problems.h"

namespace weir::pipeline {

// Finds each product that would replace, hold or join another, an input, the pipeline's file or the
// `state` folder, which may be empty. A node may have no logic.
void CheckOverlaps(const Graph& graph, const std::string& state, RealPaths& paths,
                   Problems& problems);

}  // namespace weir::pipeline
