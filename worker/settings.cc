#include "worker/settings.h"

#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir {
namespace {

template <typename Target>
FlagSetter SetAddress(Target& target) {
  return [&target](std::string_view value) -> absl::Status {
    WEIR_ASSIGN_OR_RETURN(target, ParseAddress(value));
    return absl::OkStatus();
  };
}

// A bare number means seconds.
FlagSetter SetDuration(absl::Duration& target) {
  return [&target](std::string_view value) {
    const bool parsed = absl::ParseDuration(value, &target) ||
                        absl::ParseDuration(absl::StrCat(value, "s"), &target);
    if (parsed && target >= absl::ZeroDuration()) return absl::OkStatus();
    return absl::InvalidArgumentError("expected a time such as 30s or 2m");
  };
}

}  // namespace

std::vector<Flag> WorkerFlags(WorkerSettings& settings) {
  return {
      {"listen", "HOST:PORT", "where to listen; port 0 takes a free one (default: 127.0.0.1:7077)",
       SetAddress(settings.listen)},
      {"slots", "N", "tasks at a time (default: the CPU limit)", SetCount(settings.slots)},
      {"memory", "SIZE", "the budget of all slots together (default: 60% of the memory limit)",
       SetMemory(settings.memory)},
      {"scratch", "DIR", "where binaries and blocks go (default: $TMPDIR or /tmp)",
       SetText(settings.scratch)},
      {"credentials", "DIR", "the cluster's certificates (default: ~/.config/weir/credentials)",
       SetText(settings.credentials)},
      {"grace", "TIME", "how long to serve blocks after SIGTERM (default: 25s)",
       SetDuration(settings.grace)},
      {"health", "HOST:PORT", "where to answer gRPC health checks, in plaintext (default: nowhere)",
       SetAddress(settings.health)},
      {"monitor", "HOST:PORT", "where to serve Prometheus' /metrics (default: nowhere)",
       SetAddress(settings.monitor)},
  };
}

}  // namespace weir
