#pragma once

#include "absl/time/time.h"

namespace weir::scheduler {

// The scheduler's limits and thresholds. A job needs no other values than these.
struct Policy {
  // A job fails when this many attempts of one task have failed with Blame::kTask.
  int max_task_failures = 3;

  // A task that has lost this many workers is a suspect. No two suspects share a worker, which
  // tells a task that kills its worker from the ones that ran beside it.
  int worker_losses_to_suspect = 2;
  // A job fails when one task has lost this many workers.
  int max_worker_losses = 6;

  // A job fails after this many rounds in which a stage could not read its input, although that
  // was recomputed in between.
  int max_fetch_rounds = 4;

  // A stage leaves slots idle for the sake of locality for its median task time, up to this.
  absl::Duration max_locality_wait = absl::Seconds(1);
  // Stands in for the median until a task has finished.
  absl::Duration first_locality_wait = absl::Milliseconds(100);

  // A task is copied to an idle slot once this share of its stage is done (rounded down to whole
  // tasks), ...
  double speculation_quantile = 0.75;
  // ... it has run for this many times the stage's median, ...
  double straggler_factor = 3;
  // ... and for at least this long.
  absl::Duration min_straggler_time = absl::Seconds(1);
};

}  // namespace weir::scheduler
