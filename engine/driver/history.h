#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "engine/cluster/cluster.h"
#include "engine/driver/report.h"
#include "engine/scheduler/events.h"

namespace weir {

// What a watched driver remembers of workers, attempts and failures. Its size has a bound, however
// long the driver runs. Not thread-safe.
class History {
 public:
  enum class Ending : uint8_t { kDone, kFailed, kCancelled, kLost };

  void Joined(WorkerId worker, const WorkerInfo& info);
  void Draining(WorkerId worker);
  // Also ends its attempts.
  void Lost(WorkerId worker, std::string_view cause);
  void Logged(WorkerId worker, std::string_view text);

  void Launched(AttemptId attempt, scheduler::TaskRef task, WorkerId worker);
  void Ended(AttemptId attempt, Ending ending);
  // Ends an attempt with an error.
  void Failed(AttemptId attempt, std::string_view message);
  // Ends all of the worker's attempts. `culprit` is 0 if it is unknown.
  void ExecutorDied(WorkerId worker, AttemptId culprit, std::string_view report);
  // A failure that is not one attempt's.
  void Note(std::string_view message);

  void AddTo(Report& report) const;

 private:
  struct Running {
    WorkerId worker;
    size_t slot;
  };

  double Now() const;
  Report::Span& SpanOf(const Running& attempt);
  void LoseAttemptsOn(WorkerId worker);
  void Add(Report::FailureEntry failure, std::string_view message);
  void Coarsen();

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::map<WorkerId, Report::WorkerEntry> workers_;
  absl::flat_hash_map<AttemptId, Running> running_;  // Each is the last span of its slot.
  size_t new_spans_ = 0;                             // Since the last Coarsen().
  std::vector<Report::FailureEntry> failures_;
  int64_t forgotten_failures_ = 0;
};

}  // namespace weir
