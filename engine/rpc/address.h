#pragma once

#include <future>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/plan/host_and_port.h"  // IWYU pragma: export

namespace weir {

// Looks `name` up, and gives each of its addresses in numeric form. A lookup cannot be cancelled,
// so it runs on a thread of its own, which the caller may walk away from.
std::future<absl::StatusOr<std::vector<std::string>>> Resolve(const HostAndPort& name);

// The error of a gRPC server that did not start. gRPC does not say why.
absl::Status CannotListen(const HostAndPort& address);

}  // namespace weir
