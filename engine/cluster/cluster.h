#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/plan/ids.h"
#include "engine/plan/options.h"

namespace weir {

struct WorkerInfo {
  std::string address;  // Where peers fetch from it. Empty in an embedded run.
  int slots = 1;
  int64_t memory = 0;  // The budget of all its slots together, in bytes.
};

// Hears from a Cluster, on any thread, in order for each worker. Must not block.
class ClusterListener {
 public:
  virtual ~ClusterListener() = default;

  // The worker takes messages of generation 0 from now on.
  virtual void WorkerJoined(WorkerId worker, WorkerInfo info) = 0;
  virtual void WorkerDraining(WorkerId worker) = 0;
  // Nothing more comes under this id.
  virtual void WorkerLost(WorkerId worker, absl::Status cause) = 0;
  // Something at one of the addresses of a name answers, but will not do. Said once.
  virtual void WorkerUnusable(const absl::Status& /*cause*/) {}

  virtual void TaskDone(WorkerId worker, AttemptId attempt, std::string outcome) = 0;
  // The attempt never started: it was cancelled while it waited for a slot, or the worker drains.
  virtual void TaskRefused(WorkerId worker, AttemptId attempt) = 0;

  // The end of what the executor has written to standard error since the last call. It comes before
  // the news of a task's end or of a death. An embedded executor is heard only if it is watched.
  virtual void ExecutorLogged(WorkerId /*worker*/, const std::string& /*text*/) {}

  // The executor is gone, with all its updates, tasks and memory; its scratch files remain. The
  // worker's generation rises by one: it drops messages of older ones and starts a new executor.
  // `culprit` is the attempt that crashed, or 0 if unknown. `report` gives the cause and the stack.
  // The new executor starts with its first task, so a binary that cannot load dies once per Run().
  virtual void ExecutorDied(WorkerId worker, AttemptId culprit, std::string report) = 0;
};

// The places where a driver's tasks run, each with one Executor. Calls never block, keep their
// order for each worker, and are dropped for a lost one. Thread-safe. Destruction ends the
// executors and removes their scratch files; the listener hears nothing about that.
class Cluster {
 public:
  virtual ~Cluster() = default;

  virtual void Update(WorkerId worker, uint32_t generation,
                      std::shared_ptr<const std::string> update) = 0;
  virtual void Run(WorkerId worker, uint32_t generation, AttemptId attempt, std::string task) = 0;
  virtual void Cancel(WorkerId worker, uint32_t generation, AttemptId attempt) = 0;

  // Gives up a worker that others cannot reach: it is lost, and stays out for some minutes unless
  // it restarts or no other is left. The listener may still hear what was on its way.
  virtual void Dismiss(WorkerId /*worker*/) {}
};

// Starts threads, a child executor or sessions on workers, as `options` say, and returns once the
// workers found at the start have joined. `argv` is this program's command line, which executors
// get too. `listener` outlives the cluster, and may have heard of workers even if this fails.
// REQUIRES: main() begins with RunExecutorIfAsked(), unless `options.in_process` is set.
absl::StatusOr<std::unique_ptr<Cluster>> StartCluster(const Options& options,
                                                      const std::vector<std::string>& argv,
                                                      ClusterListener* listener);

}  // namespace weir
