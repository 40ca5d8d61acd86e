#pragma once

#include <map>
#include <set>
#include <vector>

#include "absl/status/status.h"
#include "engine/pipeline/run/run.h"
#include "engine/pipeline/state/snapshot.h"

namespace weir::pipeline {

// The products that an ended run's outputs rest on. They are read on demand, and by then a later
// run may have replaced them.
class Footing {
 public:
  // `given` are the ports whose values were passed to the run. The graph must outlive this.
  Footing(const Graph& graph, const Run& run, const RunOptions& options, std::set<PortId> given);

  // Fails if the port's value would come from a product that is no longer as the run left it.
  absl::Status Check(PortId port) const;

 private:
  const Graph& graph_;
  std::set<PortId> held_;  // The run has their values.
  std::map<PortId, Snapshot> products_;
};

}  // namespace weir::pipeline
