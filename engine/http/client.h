#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "engine/http/server.h"

namespace weir::http {

struct ClientOptions {
  std::string url;          // "http://HOST:PORT" or "https://HOST:PORT".
  std::string token;        // Sent as a bearer token, unless empty.
  std::string authorities;  // A PEM file of the certificates to trust. Empty takes the system's.
};

// Any answer is a success. Unavailable if none comes. `target` is an encoded path and query.
absl::StatusOr<Response> Get(const ClientOptions& options, const std::string& target);

}  // namespace weir::http
