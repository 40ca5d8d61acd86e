#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/cluster/cluster.h"
#include "engine/plan/options.h"

namespace weir {

// A cluster of one worker on this machine: threads of this process if `options.in_process` is set,
// and otherwise a child executor. Neither opens a port or starts gRPC.
absl::StatusOr<std::unique_ptr<Cluster>> StartLocalCluster(const Options& options,
                                                           const std::vector<std::string>& argv,
                                                           ClusterListener* listener);

}  // namespace weir
