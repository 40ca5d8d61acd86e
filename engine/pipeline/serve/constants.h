#pragma once

// The values of ports as the pipeline's own files give them, with no request.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/graph/graph.h"
#include "engine/pipeline/model/value.h"

namespace weir::pipeline {

inline constexpr const char* kServingRunId = "serving";

// Takes each port from its product, or else computes it with nothing written. A table may still be
// lazy or stored. `state` is as in RunOptions.
absl::StatusOr<std::map<PortId, Value>> FindConstants(Context& context, const Graph& graph,
                                                      const std::set<PortId>& ports,
                                                      const std::string& state, bool allow_stale);

// The columns that the port has in a batch run, as far as its contract, its product or the files
// upstream tell without running a step. Null if they do not.
SchemaRef FindSchema(Context& context, const Graph& graph, PortId port, const std::string& state);

// Only of a query can that be known.
bool ReadsClock(const Logic& logic);

// Whether the engine is to read the file as rows. Text or JSON that a step wrote by itself may be
// either, and `prefers_rows` decides.
bool HoldsTable(const Stored& stored, bool prefers_rows);

}  // namespace weir::pipeline
