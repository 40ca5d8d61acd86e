#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace weir {

struct WorkerState {
  std::string address;
  absl::Status reachable;  // The fields below are set only if this is OK.
  bool draining = false;
  int slots = 0;
  int64_t memory = 0;
  int jobs = 0;
};

// Asks the workers behind `entries`, as in --workers, how they are. Lists each worker once, and
// each entry that leads to none.
absl::StatusOr<std::vector<WorkerState>> SurveyWorkers(const std::vector<std::string>& entries,
                                                       const std::string& credentials_folder);

}  // namespace weir
