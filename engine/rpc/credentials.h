#pragma once

// A credentials folder holds ca.crt, tls.crt and tls.key, as a Kubernetes TLS secret does.

#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/rpc/certificates.h"

namespace weir {

// Fills `folder`, which is made if missing, for a new cluster. AlreadyExists if it holds any
// credentials. When processes race, exactly one succeeds.
absl::Status CreateCredentials(const std::string& folder);

// Reads and verifies `folder`. An empty one means weir/credentials in the user's configuration,
// which is filled on first use.
absl::StatusOr<Credentials> LoadCredentials(const std::string& folder);

}  // namespace weir
