#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "engine/plan/task.h"

namespace weir {

// A blob on an executor, shared by its tasks.
class StoredBlob {
 public:
  explicit StoredBlob(std::string bytes) : bytes_(std::move(bytes)) {}

  std::string_view bytes() const { return bytes_; }

  // The first task that needs the value decodes it for all. `decode` may throw.
  const void* Decoded(std::shared_ptr<const void> (*decode)(std::string_view)) {
    const std::scoped_lock lock(mu_);
    if (decoded_ == nullptr) decoded_ = decode(bytes_);
    return decoded_.get();
  }

 private:
  const std::string bytes_;
  std::mutex mu_;
  std::shared_ptr<const void> decoded_;
};

// What the operators of one attempt share. Used by one thread.
struct TaskContext {
  AttemptId attempt = 0;
  TaskSpec spec;
  std::shared_ptr<const StageSpec> stage;
  // Of each stage that it reads, as they were when the task arrived.
  std::map<StageId, std::shared_ptr<const OutputTable>> tables;
  // Throws if the driver has dropped the blob, which it does only for a cancelled task.
  std::function<std::shared_ptr<StoredBlob>(BlobId)> find_blob;

  uint32_t partition = 0;  // The one being run.
  // A sink that needs no more rows sets this and returns any error, which then is none.
  bool satisfied = false;
  TaskOutcome outcome;
};

}  // namespace weir
