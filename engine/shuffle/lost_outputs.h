#pragma once

// An error that means "recompute these outputs" carries their names, whatever wraps it later.

#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "engine/plan/ids.h"

namespace weir {

absl::Status WithLostOutputs(absl::Status error, absl::Span<const AttemptId> outputs);
std::vector<AttemptId> LostOutputs(const absl::Status& error);

}  // namespace weir
