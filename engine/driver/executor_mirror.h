#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "engine/cluster/cluster.h"
#include "engine/plan/node.h"
#include "engine/plan/task.h"

namespace weir {

// What the executor on one worker has been told, so that it is told each thing once.
class ExecutorMirror {
 public:
  using Message = std::shared_ptr<const std::string>;

  ExecutorMirror(Cluster& cluster, WorkerId worker) : cluster_(cluster), worker_(worker) {}

  void SendStage(StageId stage, const Message& spec);
  void SendTable(StageId stage, const Message& table);
  void SendBlob(const Blob& blob);
  void Run(AttemptId attempt, const TaskSpec& task);
  void Cancel(AttemptId attempt);

  // These wait for SendDrops(), which sends them together.
  void DropStage(StageId stage);
  void DropBlob(BlobId blob);
  void DropOutput(AttemptId output);
  void SendDrops();

  // The executor has died, and its successor knows nothing.
  void Restart();

 private:
  Cluster& cluster_;
  const WorkerId worker_;
  uint32_t generation_ = 0;
  absl::flat_hash_set<StageId> stages_;
  absl::flat_hash_map<StageId, Message> tables_;
  absl::flat_hash_set<BlobId> blobs_;
  ExecutorUpdate drops_;
};

}  // namespace weir
