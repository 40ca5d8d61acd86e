#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/plan/node.h"
#include "engine/plan/stage.h"

namespace weir {

struct BuiltStage {
  Stage stage;
  std::vector<StageRef> parents;
};

// The stage that holds a node's partitions, if there is one.
using StoredStage = absl::FunctionRef<StageRef(const Node&)>;

// Fuses `node`, and all that it needs back to sources, shuffles and stored nodes, into one stage
// that ends in `sink`. REQUIRES: all those nodes have their layouts and shuffles.
BuiltStage BuildStage(Stage::Kind kind, const Node& node, OperatorSpec sink, StoredStage stored);

}  // namespace weir
