#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/graph/graph.h"
#include "engine/pipeline/model/value.h"

namespace weir::pipeline {

// Runs part of a pipeline again and again on inputs that are passed in, with no side effect. In a
// context with Options::in_memory it touches no disk. Thread-safe.
class Service {
 public:
  // Loads, once, what the outputs need besides the inputs: from products where there are any, which
  // must be up to date unless `allow_stale` is set. `state` is as in RunOptions. The context and
  // the graph must outlive the service.
  static absl::StatusOr<std::unique_ptr<Service>> Start(Context& context, const Graph& graph,
                                                        const Graph::Served& ports,
                                                        const std::string& state,
                                                        bool allow_stale = false);
  virtual ~Service() = default;

  // Takes and returns Rows or Objects, in the order of the ports.
  virtual absl::StatusOr<std::vector<Value>> Call(std::vector<Value> inputs) = 0;

  // Finds the wrong queries and broken contracts that would fail every call whose inputs have
  // these columns. Null stands for unknown ones.
  virtual absl::Status Rehearse(const std::vector<SchemaRef>& inputs) const = 0;

  // The ports whose values are the same in every call.
  virtual std::vector<PortId> loaded() const = 0;
};

}  // namespace weir::pipeline
