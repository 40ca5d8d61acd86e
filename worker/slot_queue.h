#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/btree_map.h"
#include "absl/container/flat_hash_set.h"
#include "engine/plan/ids.h"

namespace weir {

// Names a session within one run of a worker.
using SessionKey = uint64_t;

// A task, or an update if `attempt` is 0.
struct Work {
  SessionKey session = 0;
  AttemptId attempt = 0;
  std::shared_ptr<const std::string> payload = nullptr;
};

// Shares a worker's slots between sessions. A free slot goes to the session with the fewest running
// tasks, and among those to the task that came first. Each session's work keeps its order: an
// update takes no slot, but waits for the tasks before it to start. No I/O or locks.
class SlotQueue {
 public:
  explicit SlotQueue(int slots) : free_slots_(slots) {}

  void Push(Work work);

  // The next work that may go to its executor. A task holds a slot from here until Finish().
  std::optional<Work> Pop();

  // Does nothing unless the attempt runs.
  void Finish(SessionKey session, AttemptId attempt);

  // Takes back a task that has not started. False if there is no such task.
  bool Withdraw(SessionKey session, AttemptId attempt);
  // Takes back all of a session's tasks that have not started.
  std::vector<AttemptId> WithdrawAll(SessionKey session);

  // Drops the session's work, and frees its slots.
  void Clear(SessionKey session);

  int64_t waiting_tasks() const;

 private:
  struct Waiting {
    uint64_t arrival;
    Work work;
  };
  struct Line {
    std::deque<Waiting> waiting;
    absl::flat_hash_set<AttemptId> running;
  };

  int free_slots_;
  uint64_t arrivals_ = 0;
  absl::btree_map<SessionKey, Line> lines_;
};

}  // namespace weir
