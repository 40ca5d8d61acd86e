#pragma once

// Where a server may listen, and which requests it refuses before reading their bodies.

#include <optional>

#include "absl/status/statusor.h"
#include "engine/http/server.h"
#include "engine/plan/host_and_port.h"

namespace weir::http {

// Returns the address to listen on.
absl::StatusOr<HostAndPort> CheckOptions(const ServerOptions& options);

std::optional<Response> Refusal(const ServerOptions& options, const Request& head);

Response TooLarge(const ServerOptions& options);

// Every answer has these.
void AddSafetyHeaders(Response& response);

}  // namespace weir::http
