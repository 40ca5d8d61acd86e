#pragma once

#include <string>

#include "absl/status/status.h"
#include "engine/rpc/link.h"
#include "proto/wire.pb.h"
#include "worker/dispatcher.h"

namespace weir {

// Starts `binary` as an executor and serves `driver` with it, until the driver closes the session
// or is lost. The executor is gone when this returns.
absl::Status RunSession(SessionKey key, std::string binary, const wire::Start& start, Link& driver,
                        Dispatcher& dispatcher, Metrics& metrics);

}  // namespace weir
