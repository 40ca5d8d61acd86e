#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/description.h"
#include "engine/pipeline/model/problems.h"

namespace weir::pipeline {

inline constexpr int64_t kMaxPipelineBytes = int64_t{256} << 20;

// Reads a pipeline, fills in its parameters and unrolls each foreach. `overrides` is a map of
// parameters that beat the file's own. The error lists every problem, with its file and line.
absl::StatusOr<Description> LoadFile(const std::string& path, const Param& overrides);
// The same for YAML or JSON in memory. `file` is only for errors.
absl::StatusOr<Description> LoadText(std::string_view text, std::string file, std::string folder,
                                     const Param& overrides);
// The same for the tree of such a text, however it was made.
absl::StatusOr<Description> LoadTree(const Param& tree, std::string file, std::string folder,
                                     const Param& overrides);

// Fails only if the file cannot be read or parsed. Otherwise it describes what it can, for a
// Resolve() that adds to the same `problems`. A step that has one is left with no kind.
absl::StatusOr<Description> LoadFile(const std::string& path, const Param& overrides,
                                     Problems& problems);

// One YAML or JSON document, with no reference filled in. Without a `file` it has no lines.
absl::StatusOr<Param> ParseYaml(std::string_view text, const std::string& file);

}  // namespace weir::pipeline
