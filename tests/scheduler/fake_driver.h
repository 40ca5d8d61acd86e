#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "engine/scheduler/events.h"
#include "engine/scheduler/scheduler.h"

namespace weir::scheduler {

// Stands where the driver does: passes events on, keeps its own books from the commands, and fails
// the test on any command that breaks the contract of events.h.
class FakeDriver {
 public:
  struct Stage {
    std::vector<StageId> parents;
    bool output_on_worker = true;
    bool asked = false;
    bool planned = false;
    bool evicting = false;
    std::map<uint32_t, AttemptId> accepted;
    size_t tasks = 0;

    bool complete() const { return planned && accepted.size() == tasks; }
  };

  struct Attempt {
    TaskRef task;
    WorkerId worker;
    std::vector<AttemptId> inputs;
    bool cancelled = false;
  };

  struct Worker {
    int idle_slots;
    bool draining = false;
  };

  struct Outcome {
    absl::Status status;
    std::optional<TaskRef> culprit;
    std::vector<AttemptId> results;  // The targets' outputs, if the job succeeded.
  };

  std::vector<Command> Send(const Event& event);
  void Advance(absl::Duration time) { now_ += time; }

  // Releases every stage, and checks that neither side has anything left.
  void ReleaseAllAndExpectNothingLeft();

  const std::map<StageId, Stage>& stages() const { return stages_; }
  const std::map<WorkerId, Worker>& workers() const { return workers_; }
  const std::map<JobId, std::vector<StageId>>& jobs() const { return jobs_; }
  const std::map<JobId, Outcome>& outcomes() const { return outcomes_; }
  const std::set<StageId>& plans_due() const { return plans_due_; }
  const std::set<AttemptId>& running() const { return running_; }
  // Any attempt that was ever launched.
  const Attempt& attempt(AttemptId id) const { return attempts_.at(id - 1); }
  bool IsAccepted(AttemptId id) const;

 private:
  void Note(const StageDeclared& event);
  void Note(const StagePlanned& event);
  void Note(const StageEvicted& event) { stages_.at(event.stage).evicting = true; }
  void Note(const JobSubmitted& event) { jobs_[event.job] = event.targets; }
  void Note(const WorkerJoined& event) { workers_[event.worker] = {.idle_slots = event.slots}; }
  void Note(const WorkerDraining& event) { workers_.at(event.worker).draining = true; }
  void Note(const WorkerLost& event);
  void Note(const AttemptSucceeded& event);
  void Note(const AttemptFailed& event) { End(event.attempt); }
  void Note(const FetchFailed& event) { End(event.attempt); }
  void Note(const auto& /*event*/) {}

  void Obey(const PlanStage& command);
  void Obey(const LaunchAttempt& command);
  void Obey(const CancelAttempt& command);
  void Obey(const AcceptOutput& command);
  void Obey(const DiscardOutput& command);
  void Obey(const FinishJob& command);

  bool End(AttemptId id);
  // Expects the stages to be complete.
  std::vector<AttemptId> OutputsOf(const std::vector<StageId>& stages) const;
  // The stages whose outputs a running job would read.
  std::set<StageId> InUse() const;
  void CheckBooks();

  Scheduler scheduler_;
  absl::Time now_ = absl::UnixEpoch();
  std::map<StageId, Stage> stages_;
  std::map<WorkerId, Worker> workers_;
  std::map<JobId, std::vector<StageId>> jobs_;
  std::map<JobId, Outcome> outcomes_;
  std::set<StageId> plans_due_;
  std::vector<Attempt> attempts_;
  std::set<AttemptId> running_;
  std::set<AttemptId> outputs_;  // Written and not yet discarded.
};

}  // namespace weir::scheduler
