#pragma once

#include <iosfwd>

#include "absl/status/status.h"
#include "serde/block.h"

namespace weir::serde {

// Prints each record of a block that carries its description as one line of JSON, with no C++ type.
// Prints nothing if the block is damaged.
absl::Status WriteJsonLines(const Block& block, std::ostream& out);

}  // namespace weir::serde
