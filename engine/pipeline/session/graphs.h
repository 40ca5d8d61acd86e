#pragma once

#include "absl/status/statusor.h"
#include "engine/pipeline/graph/graph.h"
#include "engine/pipeline/session/connection.h"

namespace weir::pipeline::session {

// The graph that a request describes with these fields:
//
//   description   As in pipeline.yaml.
//   text, file    If the pipeline was loaded, its YAML. The description's steps and other keys
//                 then replace or add to the text's, which keeps its lines for errors.
//   folder        Where relative paths start.
//   state         Absolute, or empty.
//   params        Values of parameters, in which nothing is filled in.
//   open          Steps that only stand for a value that is passed in.
absl::StatusOr<Graph> GraphOf(const Message& request, const Environment& environment);

}  // namespace weir::pipeline::session
