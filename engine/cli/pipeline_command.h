#pragma once

// What the verbs that take a pipeline share.

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/pipeline/graph/graph.h"
#include "engine/plan/flags.h"

namespace weir::cli {

struct PipelineCommand {
  Options options;
  pipeline::Environment environment;
  Param params = Param::Map();
  std::string state;

  // Set by Load().
  pipeline::Graph graph;
  std::vector<std::string> args;  // The words after the pipeline's file.

  // --param, --state and --python; with `runs_jobs`, the flags of every job too.
  std::vector<Flag> Flags(bool runs_jobs);
  // Parses `words`, and loads the file that the first names, or pipeline.yaml.
  absl::Status Load(absl::Span<const std::string> words, absl::Span<const Flag> flags);
  // Also handles Ctrl-C from here on.
  absl::StatusOr<std::unique_ptr<Context>> NewContext() const;
};

// A fault in a pipeline or its data is not wrong usage.
absl::Status AsFailure(const absl::Status& status);

}  // namespace weir::cli
