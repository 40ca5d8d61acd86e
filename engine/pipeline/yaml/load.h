#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/description.h"

namespace weir::pipeline {

// Reads a pipeline, fills in its parameters and unrolls each foreach. `overrides` is a map of
// parameters that beat the file's own. The error lists every problem, with its file and line.
absl::StatusOr<Description> LoadFile(const std::string& path, const Param& overrides);
// The same for YAML or JSON in memory. `file` is only for errors.
absl::StatusOr<Description> LoadText(std::string_view text, std::string file, std::string folder,
                                     const Param& overrides);
// The same for the tree of such a text, however it was made.
absl::StatusOr<Description> LoadTree(const Param& tree, std::string file, std::string folder,
                                     const Param& overrides);

// One YAML or JSON document, with no reference filled in.
absl::StatusOr<Param> ParseYaml(std::string_view text, const std::string& file);

}  // namespace weir::pipeline
