#pragma once

// The one order of values: NaN equals itself and is the greatest number, and -0.0 equals 0.0.
// Inside a list, struct or map, null equals null and is greater than any value.

#include "engine/table/expression/vector.h"

namespace weir::scalar {

// Negative, zero or positive. REQUIRES: the arrays have the same type.
int CompareValues(const arrow::ArrayData& a, int64_t a_index, const arrow::ArrayData& b,
                  int64_t b_index);

}  // namespace weir::scalar
