#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/driver/report.h"
#include "engine/driver/steps.h"
#include "engine/plan/options.h"

namespace weir {

// Serves a driver's page for `--ui`, and writes its `--report`. Thread-safe.
class Watch {
 public:
  // Null unless IsWatched(options). The page is up when this returns.
  static absl::StatusOr<std::unique_ptr<Watch>> Start(const Options& options,
                                                      const std::vector<std::string>& argv);
  // Gives an open page a moment to fetch the final state.
  virtual ~Watch() = default;

  // `source` is called from any thread, until the destructor returns.
  virtual void Follow(std::function<Report()> source) = 0;
  virtual StepBoard& steps() = 0;
  // Notes how the program has ended, and writes the report. A later call replaces both.
  virtual absl::Status Conclude(const absl::Status& outcome) = 0;
};

}  // namespace weir
