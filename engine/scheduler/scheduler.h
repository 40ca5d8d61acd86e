#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "absl/time/time.h"
#include "engine/scheduler/events.h"
#include "engine/scheduler/policy.h"

namespace weir::scheduler {

// How much the scheduler holds. All zero once every job has finished, every attempt has ended and
// every stage is released.
struct Census {
  size_t jobs = 0;
  size_t stages = 0;
  size_t runnable_stages = 0;  // Needed by a job, with all their inputs there.
  size_t attempts = 0;         // Cancelled ones too, until they end.
  size_t outputs = 0;

  bool operator==(const Census&) const = default;
};

// Decides which task runs where, and what to do about each fault. Does no I/O and reads no clock:
// the same events at the same times give the same commands. Its state grows with the number of
// tasks, not with the number of pairs of a writer and a reader. Not thread-safe.
class Scheduler {
 public:
  explicit Scheduler(Policy policy = {});
  ~Scheduler();
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  // Returns commands to carry out in order. Launches come last, so the outputs that are accepted
  // when a launch is reached are the ones for it to read.
  //
  // An event that comes too late does nothing: a plan for a released stage, the cancellation of a
  // finished job, or news of a lost worker or of its attempts.
  // REQUIRES: `now` is no earlier than in the last call.
  std::vector<Command> Handle(const Event& event, absl::Time now);

  Census census() const;

 private:
  class Core;
  std::unique_ptr<Core> core_;
};

}  // namespace weir::scheduler
