#pragma once

#include <deque>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "engine/cluster/cluster.h"
#include "tests/cluster/subprocess.h"

namespace weir {

// Drives a cluster of fake executors, and turns what it hears into lines of text:
// "joined W", "draining W", "lost W: CAUSE", "done A: OUTCOME", "refused A", "died A: REPORT".
class TestDriver final : private ClusterListener {
 public:
  absl::Status Start(const Options& options);
  void Close() { cluster_.reset(); }

  // Takes the first unread line that starts with `prefix`, and returns the rest of it. Fails the
  // test if none comes.
  std::string Await(std::string_view prefix);
  std::vector<std::string> Unread();

  void Update(WorkerId worker, std::string update);
  AttemptId Run(WorkerId worker, std::string task);
  void Cancel(WorkerId worker, AttemptId attempt);
  // Runs a task and waits for its outcome.
  std::string Call(WorkerId worker, std::string task);

  // The latest to join at `address`.
  WorkerId WorkerAt(const std::string& address);
  WorkerInfo InfoOf(WorkerId worker);
  Cluster& cluster() { return *cluster_; }

 private:
  void WorkerJoined(WorkerId worker, WorkerInfo info) override;
  void WorkerDraining(WorkerId worker) override;
  void WorkerLost(WorkerId worker, absl::Status cause) override;
  void TaskDone(WorkerId worker, AttemptId attempt, std::string outcome) override;
  void TaskRefused(WorkerId worker, AttemptId attempt) override;
  void ExecutorDied(WorkerId worker, AttemptId culprit, std::string report) override;

  void Record(std::string line);
  uint32_t GenerationOf(WorkerId worker);

  absl::Mutex mu_;
  std::deque<std::string> lines_;
  absl::flat_hash_map<WorkerId, WorkerInfo> infos_;
  absl::flat_hash_map<std::string, WorkerId> ids_;
  absl::flat_hash_map<WorkerId, uint32_t> generations_;
  AttemptId last_attempt_ = 0;
  std::unique_ptr<Cluster> cluster_;
};

// This binary as a driver in a process of its own, whose executor has written a scratch file and
// holds a task.
struct DriverProcess {
  explicit DriverProcess(std::vector<std::string> flags);

  Subprocess process;
  pid_t executor = 0;
};

}  // namespace weir
