#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/base/thread_annotations.h"
#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "engine/cluster/supervisor.h"
#include "engine/plan/ids.h"
#include "engine/rpc/link.h"
#include "worker/metrics.h"
#include "worker/slot_queue.h"

namespace weir {

// What a fetch needs of a session. It stays usable after the session has ended.
struct SessionOutputs {
  std::string folder;
  std::shared_ptr<Supervisor> executor;
};

// The open sessions of a worker: passes each driver's work to its executor as slots allow, and the
// answers back. Thread-safe, and never blocks.
class Dispatcher {
 public:
  Dispatcher(int slots, int64_t memory, Metrics& metrics)
      : memory_(memory), metrics_(metrics), queue_(slots) {}

  // `driver` must last until Remove(). An older session with this `id` is cut off: its driver has
  // given it up and dialled again. Fails if the worker drains.
  absl::Status Add(SessionKey session, std::string id, Link* driver, SessionOutputs outputs);
  void Remove(SessionKey session);

  // From the driver. Work for an earlier generation is dropped.
  void Submit(uint32_t generation, Work work);
  void Cancel(SessionKey session, uint32_t generation, AttemptId attempt);

  // From the executor.
  void TaskDone(SessionKey session, AttemptId attempt, Payload outcome);
  void ExecutorDied(SessionKey session, ExecutorEnd end);

  // Tells the drivers, and from now on refuses sessions and each task that has not started.
  void Drain();

  std::optional<SessionOutputs> Find(const std::string& id) const;
  int sessions() const;
  bool draining() const;
  // Brings the gauges of sessions and tasks up to date.
  void Measure() const;

 private:
  struct Seat {
    std::string id;
    Link* driver;
    SessionOutputs outputs;
    uint32_t generation = 0;
    absl::flat_hash_map<AttemptId, std::chrono::steady_clock::time_point> running_since = {};
  };

  void StartWork() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void ShareHeldMemory() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const int64_t memory_;
  Metrics& metrics_;
  mutable absl::Mutex mu_;
  absl::btree_map<SessionKey, Seat> seats_ ABSL_GUARDED_BY(mu_);
  SlotQueue queue_ ABSL_GUARDED_BY(mu_);
  bool draining_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace weir
