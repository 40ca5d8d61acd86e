#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "absl/time/time.h"
#include "engine/scheduler/events.h"
#include "engine/scheduler/stage_graph.h"
#include "engine/scheduler/worker_pool.h"

namespace weir::scheduler {

struct Attempt {
  TaskRef task;
  WorkerId worker;
  absl::Time start;
  bool suspect;
  // Nothing that it reports will count, and its stage may be gone. It only holds its slot.
  bool cancelled = false;
};

// The attempts that hold a slot. Issues LaunchAttempt and CancelAttempt, and keeps the workers'
// slots and the tasks' Running states in step with them.
class AttemptTable {
 public:
  AttemptTable(StageGraph& graph, WorkerPool& workers, std::vector<Command>& commands)
      : graph_(graph), workers_(workers), commands_(commands) {}

  // REQUIRES: `worker` is free, and the task is Pending, or Running with no copy.
  void Launch(Stage& stage, uint32_t task, WorkerId worker, absl::Time now);

  // Frees the attempt's slot. Its task is Pending again if it has no other attempt. Returns nothing
  // if the attempt has ended before, as it does with the loss of its worker.
  std::optional<Attempt> End(AttemptId id);

  // Running tasks become Pending. Others are left alone.
  void CancelTask(Stage& stage, uint32_t task);
  void CancelStage(Stage& stage);

  std::vector<AttemptId> On(WorkerId worker) const;
  const std::map<AttemptId, Attempt>& oldest_first() const { return attempts_; }
  AttemptId next_id() const { return next_id_; }

 private:
  void Cancel(AttemptId id);

  StageGraph& graph_;
  WorkerPool& workers_;
  std::vector<Command>& commands_;
  std::map<AttemptId, Attempt> attempts_;
  AttemptId next_id_ = 1;
};

}  // namespace weir::scheduler
