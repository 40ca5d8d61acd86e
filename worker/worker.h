#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "engine/rpc/address.h"
#include "worker/settings.h"

namespace weir {

// Runs drivers' programs and serves their blocks. Destruction ends all sessions, and removes all
// files. Thread-safe.
class Worker {
 public:
  // Also removes what dead workers and drivers left in the scratch folder.
  static absl::StatusOr<std::unique_ptr<Worker>> Start(const WorkerSettings& settings);
  virtual ~Worker() = default;

  virtual const HostAndPort& address() const = 0;
  virtual int sessions() const = 0;

  // Takes no more sessions or tasks, but finishes running tasks and serves blocks.
  virtual void Drain() = 0;
};

}  // namespace weir
