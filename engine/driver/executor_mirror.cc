#include "engine/driver/executor_mirror.h"

#include <utility>

namespace weir {

void ExecutorMirror::SendStage(StageId stage, const Message& spec) {
  if (stages_.insert(stage).second) cluster_.Update(worker_, generation_, spec);
}

void ExecutorMirror::SendTable(StageId stage, const Message& table) {
  if (std::exchange(tables_[stage], table) != table) cluster_.Update(worker_, generation_, table);
}

void ExecutorMirror::SendBlob(const Blob& blob) {
  if (blobs_.insert(blob.id).second) cluster_.Update(worker_, generation_, blob.message);
}

void ExecutorMirror::Run(AttemptId attempt, const TaskSpec& task) {
  cluster_.Run(worker_, generation_, attempt, EncodeMessage(task));
}

void ExecutorMirror::Cancel(AttemptId attempt) { cluster_.Cancel(worker_, generation_, attempt); }

void ExecutorMirror::DropStage(StageId stage) {
  if (stages_.erase(stage) + tables_.erase(stage) > 0) drops_.dropped_stages.push_back(stage);
}

void ExecutorMirror::DropBlob(BlobId blob) {
  if (blobs_.erase(blob) > 0) drops_.dropped_blobs.push_back(blob);
}

void ExecutorMirror::DropOutput(AttemptId output) { drops_.dropped_outputs.push_back(output); }

void ExecutorMirror::SendDrops() {
  if (drops_.dropped_stages.empty() && drops_.dropped_blobs.empty() &&
      drops_.dropped_outputs.empty()) {
    return;
  }
  cluster_.Update(worker_, generation_,
                  std::make_shared<const std::string>(EncodeMessage(std::exchange(drops_, {}))));
}

void ExecutorMirror::Restart() {
  ++generation_;
  stages_.clear();
  tables_.clear();
  blobs_.clear();
}

}  // namespace weir
