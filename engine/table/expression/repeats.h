#pragma once

#include "engine/table/expression/function_table.h"

namespace weir::scalar {

// Runs a costly kernel once for each distinct text in a batch, if there are few. That text is its
// first argument, and a null one gives null.
Kernel SkipRepeats(Kernel kernel);

}  // namespace weir::scalar
