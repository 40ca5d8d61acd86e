#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/cluster/cluster.h"
#include "engine/plan/options.h"

namespace weir {

// Opens a session on each worker that `options.workers` leads to, now or later. Fails if one of
// its entries leads to none now.
absl::StatusOr<std::unique_ptr<Cluster>> StartRemoteCluster(const Options& options,
                                                            const std::vector<std::string>& argv,
                                                            ClusterListener* listener);

}  // namespace weir
