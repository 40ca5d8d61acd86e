#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "engine/io/file_system.h"
#include "engine/io/manifest.h"

namespace weir {

// Removes the `old_parts` of the folder `output` that `manifest` lacks, and then writes _SUCCESS.
absl::Status TidyAfterCommit(const ObjectStore& store, const std::string& output,
                             const std::vector<std::string>& old_parts, const Manifest& manifest);

}  // namespace weir
