#pragma once

#include <cstdint>
#include <string>

#include "engine/table/table_node.h"

namespace weir::sql {

// One BIGINT column of `count` numbers. REQUIRES: the last of them does not overflow.
TableNode RangeTable(const std::string& name, int64_t first, int64_t step, int64_t count);

}  // namespace weir::sql
