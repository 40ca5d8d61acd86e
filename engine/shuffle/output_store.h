#pragma once

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "engine/plan/ids.h"
#include "engine/shuffle/output_file.h"
#include "engine/storage/batch.h"
#include "engine/storage/memory_budget.h"
#include "serde/frame.h"

namespace weir {

// An output in memory.
struct HeldOutput {
  // A frame, or the records themselves.
  struct Piece {
    uint32_t partition;
    serde::ByteBuffer frame;
    std::unique_ptr<Batch> objects;
    bool compressed = false;
  };

  absl::Status WriteTo(OutputFileWriter& file) const;

  std::vector<Piece> pieces;  // By partition, once held.
  int64_t bytes = 0;
  serde::CodecOptions codec;  // For `objects`, should they go to disk.
};

// An executor's outputs (shuffles, caches and spills) and its memory budget. An output is a file
// in the scratch folder, or is held in memory until the least recently used must make room.
// With no folder all outputs are held, and whatever outgrows the budget fails. Thread-safe.
class OutputStore {
 public:
  // Removes what an executor that crashed has left in `folder`, except its tasks' outputs.
  OutputStore(std::string folder, int64_t memory);

  const std::string& folder() const { return folder_; }
  bool in_memory() const { return folder_.empty(); }
  MemoryBudget& budget() { return budget_; }

  // A name for an output that only this executor knows of.
  AttemptId NewSpillId();
  static bool IsSpill(AttemptId output);

  absl::Status Hold(AttemptId output, HeldOutput held);
  // Null if the output is on disk or nowhere.
  std::shared_ptr<const HeldOutput> FindHeld(AttemptId output);

  // Keeps something that was made from the held output `source`, such as a join's hash table, for
  // later tasks. It goes with that output, and is the first to go when room is needed.
  void KeepDerived(std::string key, AttemptId source, std::shared_ptr<void> value, int64_t bytes);
  std::shared_ptr<void> FindDerived(const std::string& key);

  // Moves the output to disk if it is held.
  absl::Status Persist(AttemptId output);
  void Drop(AttemptId output);
  absl::Status LimitHeldMemory(int64_t bytes);

 private:
  struct Entry {
    std::shared_ptr<const HeldOutput> held;
    uint64_t last_use;
  };

  struct Derived {
    AttemptId source;
    std::shared_ptr<void> value;
    int64_t bytes;
    uint64_t last_use;
  };

  absl::Status MakeRoom();
  bool ForgetOldestDerived() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);
  bool Forget(AttemptId output);

  const std::string folder_;
  const int64_t memory_;
  MemoryBudget budget_;
  std::atomic<uint64_t> spills_ = 0;
  std::atomic<int64_t> held_bytes_ = 0;
  std::atomic<int64_t> held_limit_ = std::numeric_limits<int64_t>::max();

  // One output is written at a time, while readers go on.
  absl::Mutex persist_mu_ ABSL_ACQUIRED_BEFORE(mu_);
  absl::Mutex mu_;
  absl::flat_hash_map<AttemptId, Entry> held_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<std::string, Derived> derived_ ABSL_GUARDED_BY(mu_);
  uint64_t uses_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace weir
