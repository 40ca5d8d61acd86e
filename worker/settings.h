#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "engine/plan/flags.h"
#include "engine/rpc/address.h"
#include "engine/storage/machine.h"

namespace weir {

struct WorkerSettings {
  HostAndPort listen = {"127.0.0.1", 7077};
  int slots = DefaultSlots();
  int64_t memory = DefaultMemory();
  std::string scratch;      // Empty takes the system's folder for temporary files.
  std::string credentials;  // Empty takes the folder in the user's configuration.
  // Leaves time to clean up within the 30 s that Kubernetes allows by default.
  absl::Duration grace = absl::Seconds(25);
  std::optional<HostAndPort> health;
  std::optional<HostAndPort> monitor;
};

// The flags of weir-worker. Each refers to `settings`, which must outlive it.
std::vector<Flag> WorkerFlags(WorkerSettings& settings);

}  // namespace weir
