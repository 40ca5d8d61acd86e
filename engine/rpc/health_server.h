#pragma once

#include <memory>

#include "absl/status/statusor.h"
#include "engine/rpc/address.h"

namespace weir {

// gRPC's standard health service in plaintext, which is all that Kubernetes' probes speak. The
// services "" and "live" are SERVING at first. Thread-safe.
class HealthServer {
 public:
  // Port 0 takes a free one. REQUIRES: no other thread is starting a gRPC server.
  static absl::StatusOr<std::unique_ptr<HealthServer>> Start(const HostAndPort& address);
  virtual ~HealthServer() = default;

  virtual const HostAndPort& address() const = 0;
  // Makes "" NOT_SERVING. "live" stays, so that a liveness probe does not cut a drain short.
  virtual void Drain() = 0;
};

}  // namespace weir
