#include "engine/cluster/cluster.h"

#include <cstdlib>

#include "engine/cluster/executor_process.h"
#include "engine/cluster/local_cluster.h"
#include "engine/cluster/remote_cluster.h"

namespace weir {

absl::StatusOr<std::unique_ptr<Cluster>> StartCluster(const Options& options,
                                                      const std::vector<std::string>& argv,
                                                      ClusterListener* listener) {
  // Otherwise each executor would act as a driver, and start another.
  if (std::getenv(kExecutorVariable) != nullptr) {
    return absl::FailedPreconditionError(
        "this program was started as an executor but acts as a driver; begin main() with "
        "weir::Main() or weir::RunExecutorIfAsked()");
  }
  if (options.workers.empty()) return StartLocalCluster(options, argv, listener);
  return StartRemoteCluster(options, argv, listener);
}

}  // namespace weir
