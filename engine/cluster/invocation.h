#pragma once

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "proto/wire.pb.h"

namespace weir {

// `argv`, and the values that this process's Abseil flags have now.
wire::Invocation CaptureInvocation(const std::vector<std::string>& argv);

// Gives this process's Abseil flags the captured values.
absl::Status ApplyFlags(const wire::Invocation& invocation);

}  // namespace weir
