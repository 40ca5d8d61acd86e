#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "engine/plan/ids.h"
#include "engine/shuffle/peer_client.h"

namespace weir {

struct ExecutorConfig {
  std::string scratch_folder;  // Exists, belongs to this session, and outlives the executor.
  int slots = 1;
  int64_t memory = 0;  // The whole budget, in bytes.
};

// Runs one driver's tasks on `slots` threads and keeps their outputs. Updates, tasks and outcomes
// are opaque to whoever carries them. Thread-safe.
class Executor {
 public:
  // Called exactly once per Run(), on any thread.
  using TaskDone = std::function<void(AttemptId attempt, std::string outcome)>;

  // `peers` is null in an embedded run; otherwise it outlives the executor.
  Executor(ExecutorConfig config, PeerClient* peers, TaskDone task_done);
  // Cancels running tasks and waits for them.
  ~Executor();

  // Applies a message from the driver that is not a task. Order matters, also relative to Run().
  void Update(const std::string& update);
  void Run(AttemptId attempt, const std::string& task);
  // Does nothing if the attempt has ended.
  void Cancel(AttemptId attempt);

  // Writes those of `outputs` that are held in memory to the scratch folder. Blocks.
  absl::Status Persist(absl::Span<const AttemptId> outputs);
  // Caps the memory that holds outputs, for a worker that several drivers share.
  void LimitHeldMemory(int64_t bytes);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// What the calling thread is doing, for a crash report. Safe to call in a signal handler.
struct RunningTask {
  AttemptId attempt = 0;  // 0 on a thread that runs no task.
  uint32_t partition = 0;
  const char* user_code = "";  // The operator whose function was last entered: "Map at job.cc:12".
};
RunningTask CurrentTask();
// The record that the user's function has in hand, as indented lines that each follow a line break.
// It allocates, so a signal handler calls it last and under a time limit.
std::string DescribeCurrentRecord();

}  // namespace weir
