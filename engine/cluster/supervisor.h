#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/types/span.h"
#include "engine/cluster/executor_log.h"
#include "engine/cluster/executor_process.h"
#include "engine/plan/ids.h"
#include "engine/rpc/link.h"
#include "proto/wire.pb.h"

namespace weir {

// Hears from a Supervisor, on its thread, with no lock held.
class SupervisorListener {
 public:
  virtual ~SupervisorListener() = default;

  virtual void ExecutorStarted() {}
  // As ExecutorLog::TakeNews(), before each call below, if there is any.
  virtual void ExecutorLogged(const std::string& /*text*/) {}
  // On a worker, before the TaskDone() of a task that has failed.
  virtual void TaskFailed(AttemptId /*attempt*/, const std::string& /*error*/) {}
  virtual void TaskDone(AttemptId attempt, std::string outcome) = 0;
  // The generation has risen by one.
  virtual void ExecutorDied(ExecutorEnd end) = 0;
};

// Keeps one executor process, for an embedded driver or for a session on a worker. Each death
// begins a new generation, whose process starts with its first task. Messages for any other
// generation are dropped. Thread-safe; only Persist() and Stop() block.
class Supervisor {
 public:
  // `listener` and `echo` are called until Stop(). With no `echo`, executors write straight to this
  // process's standard error, and the listener hears nothing of it.
  Supervisor(std::string binary, wire::Start start, SupervisorListener* listener,
             ExecutorLog::Echo echo = nullptr);
  ~Supervisor() { Stop(); }

  // Starts the executor without waiting for a task.
  void Start();

  void Update(uint32_t generation, Payload update);
  void Run(uint32_t generation, AttemptId attempt, Payload task);
  void Cancel(uint32_t generation, AttemptId attempt);

  // Holds for later generations too.
  void LimitHeldMemory(int64_t bytes);

  // As Executor::Persist(). OK if there is no executor or it dies, as it then holds nothing.
  absl::Status Persist(absl::Span<const AttemptId> outputs);

  // Ends the executor for good, and waits for that. Only the owner calls it.
  void Stop();

 private:
  void Send(const wire::Message& message, Payload payload = nullptr)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  void Supervise();
  ExecutorEnd RunGeneration();
  absl::Status Relay(Link& link);
  void PassOnLog();

  const ExecutorCommand command_;
  const wire::Start start_;
  SupervisorListener* const listener_;
  const ExecutorLog::Echo echo_;
  std::unique_ptr<ExecutorLog> log_;  // Of the current generation. Used by `thread_` alone.

  absl::Mutex mu_;
  uint32_t generation_ ABSL_GUARDED_BY(mu_) = 0;
  bool wanted_ ABSL_GUARDED_BY(mu_) = false;  // This generation should have a process.
  bool loaded_ ABSL_GUARDED_BY(mu_) = false;
  bool stopping_ ABSL_GUARDED_BY(mu_) = false;
  Link* link_ ABSL_GUARDED_BY(mu_) = nullptr;
  // What was sent before this generation had a process.
  std::vector<std::pair<wire::Message, Payload>> backlog_ ABSL_GUARDED_BY(mu_);
  std::optional<wire::Message> memory_limit_ ABSL_GUARDED_BY(mu_);
  uint64_t last_request_ ABSL_GUARDED_BY(mu_) = 0;
  absl::flat_hash_map<uint64_t, absl::Status> persisted_ ABSL_GUARDED_BY(mu_);

  std::thread thread_;
};

}  // namespace weir
