#pragma once

// Which steps must run, and which may have to, as far as that can be told before any does.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/run/evidence.h"
#include "engine/pipeline/run/run.h"
#include "engine/pipeline/run/wiring.h"

namespace weir::pipeline {

enum class Purpose : uint8_t {
  kRun,
  kRehearse,  // Writes nothing, and stops short of the side effects.
  kPeek,      // Writes nothing, and computes one port, with no checks.
  kExplain    // Runs nothing, and finds every reason.
};

struct Request {
  Purpose purpose = Purpose::kRun;
  std::vector<bool> chosen;  // Both by step.
  std::vector<bool> forced;
  std::optional<PortId> peeked;
  bool computes_all = false;

  static absl::StatusOr<Request> For(Purpose purpose, const Wiring& wiring,
                                     const RunOptions& options);
};

struct Intent {
  // Why it must run. Without any, it runs if a product upstream comes out different, or, if it has
  // no product, when a step that runs needs it.
  std::vector<std::string> reasons;
  bool may_run = false;
  // The step that it may run because of: upstream for a lasting step, and downstream for another.
  int cause = -1;
  bool awaits_product = false;         // One upstream may be remade first.
  std::vector<std::string> obstacles;  // Its products that only --force replaces.
};

using Plan = std::vector<Intent>;  // By step.
using PortValues = std::map<PortId, Value>;

// `known` values need no step to run. REQUIRES: the evidence of the chosen steps is gathered.
Plan MakePlan(const Wiring& wiring, Evidence& evidence, const Request& request,
              const PortValues& known);

}  // namespace weir::pipeline
