#pragma once

#include "engine/formats/types.h"
#include "engine/plan/node.h"

namespace weir {

// A node of the plan whose batches are TableBatches. Columns are known by their position: names
// matter only to a writer, and may repeat. There may be no column at all.
struct TableNode {
  NodeRef node;
  SchemaRef schema;
};

}  // namespace weir
