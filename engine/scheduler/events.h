#pragma once

// What the scheduler is told, and what it asks for in return.

#include <cstdint>
#include <optional>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "engine/plan/ids.h"

namespace weir::scheduler {

// A stage exists from here until StageReleased, across jobs. Its parents were declared before it.
// No task of it starts unless every task of every parent has an accepted output.
struct StageDeclared {
  StageId stage;
  std::vector<StageId> parents;
  // True if outputs stay on their workers (a shuffle, a cache) and are lost with them. False if
  // they go to the driver.
  bool output_on_worker = true;
};

struct TaskRef {
  StageId stage;
  uint32_t task;
};

// Answers PlanStage with one entry per task, perhaps none. An entry names the parent task whose
// output the task mostly reads: it prefers the worker that holds that output when it starts.
// The plan outlives the outputs that it was made from, so it must stay correct (if less fitting)
// when a parent that is not deterministic is recomputed.
struct StagePlanned {
  StageId stage;
  std::vector<std::optional<TaskRef>> near;
};

// Discards the stage's outputs as soon as no running job needs them. A later job recomputes them.
struct StageEvicted {
  StageId stage;
};

// Discards the stage's outputs and forgets it. REQUIRES: no unfinished job or declared stage
// depends on it.
struct StageReleased {
  StageId stage;
};

// The job is done when every task of every target has an accepted output. Of two jobs, or of two
// stages of one job, the lower id has the first claim on a slot.
struct JobSubmitted {
  JobId job;
  std::vector<StageId> targets;
  // True if the user sees the job's result, so that the outputs behind it must never change.
  bool delivers = true;
};

struct JobCancelled {
  JobId job;
  absl::Status reason;
};

// A worker that comes back after a loss joins under a new id.
struct WorkerJoined {
  WorkerId worker;
  int slots;
};

// The worker takes no new tasks but still serves its outputs.
struct WorkerDraining {
  WorkerId worker;
};

struct WorkerLost {
  WorkerId worker;
};

// Every attempt ends in exactly one of the next three events, even a cancelled one, unless its
// worker is lost first. Its slot is busy until then.
struct AttemptSucceeded {
  AttemptId attempt;
  uint64_t checksum;  // Of the output's records. Equal for reruns of a deterministic task.
};

enum class Blame : uint8_t {
  kNobody,  // Cancelled, refused by a draining worker, or a bystander of a crash. Not counted.
  kTask,    // An exception, a crash or a local fault. Retried, elsewhere if possible, to a limit.
  kJob,     // No retry can help.
};

struct AttemptFailed {
  AttemptId attempt;
  Blame blame;
  absl::Status error;
};

// `attempt` could not read these outputs, each named by the attempt that wrote it.
struct FetchFailed {
  AttemptId attempt;
  std::vector<AttemptId> outputs;
  absl::Status error;
};

// These outputs are gone though their worker is not: they were in the memory of a crashed executor.
struct OutputsLost {
  std::vector<AttemptId> outputs;
};

// Lets time pass, for locality waits and speculation.
struct Tick {};

using Event = std::variant<StageDeclared, StagePlanned, StageEvicted, StageReleased, JobSubmitted,
                           JobCancelled, WorkerJoined, WorkerDraining, WorkerLost, AttemptSucceeded,
                           AttemptFailed, FetchFailed, OutputsLost, Tick>;

// Asks for StagePlanned. Sent once per stage, when its parents' outputs first are all there.
struct PlanStage {
  StageId stage;
};

struct LaunchAttempt {
  AttemptId attempt;
  TaskRef task;
  WorkerId worker;
};

struct CancelAttempt {
  AttemptId attempt;
  WorkerId worker;
};

// This attempt's output is now the task's one output.
struct AcceptOutput {
  AttemptId attempt;
  TaskRef task;
  WorkerId worker;
};

// This output is no longer (or never was) the task's: it lost a race, is stale, is lost or is
// freed. Sent exactly once for every attempt that succeeded before its worker was lost.
struct DiscardOutput {
  AttemptId attempt;
  TaskRef task;
  WorkerId worker;
};

// Sent exactly once per job.
struct FinishJob {
  JobId job;
  absl::Status status;
  std::optional<TaskRef> culprit;  // The task that the error is about, if there is one.
};

using Command =
    std::variant<PlanStage, LaunchAttempt, CancelAttempt, AcceptOutput, DiscardOutput, FinishJob>;

}  // namespace weir::scheduler
