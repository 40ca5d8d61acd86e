#pragma once

// Keeps apart the versions of an output that a non-deterministic task can produce.
//
// The invariant: every accepted output, running attempt and recorded checksum derives from the
// checksums that its ancestors record now. A job finishes only at a moment when all of its targets'
// outputs are accepted, so its result never mixes two versions of anything.

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "engine/scheduler/attempt_table.h"
#include "engine/scheduler/output_table.h"
#include "engine/scheduler/stage.h"

namespace weir::scheduler {

// Records the checksum of the output that `task` is about to get. If it differs from the last one,
// drops all that derives from the stage. Returns an error if the user has seen some of that: once,
// so that a later job can go on from the new output.
absl::Status AdoptVersion(Stage& stage, uint32_t task, uint64_t checksum, AttemptTable& attempts,
                          OutputTable& outputs);

// The user has seen the outputs of `targets`, and so relies on all that they derive from.
void NoteDelivery(const std::vector<Stage*>& targets);

}  // namespace weir::scheduler
