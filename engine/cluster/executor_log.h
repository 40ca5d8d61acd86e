#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <thread>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"

namespace weir {

// A pipe for executors' standard error. It passes on all that they write, and keeps the end of it.
// Thread-safe.
class ExecutorLog {
 public:
  // Takes the bytes in pieces of any size, one call at a time.
  using Echo = std::function<void(std::string_view text)>;

  static absl::StatusOr<std::unique_ptr<ExecutorLog>> Open(Echo echo);
  ~ExecutorLog();

  // The end to write to.
  int descriptor() const { return write_end_; }
  // The last few KiB of all that has been written since the last call.
  std::string TakeNews();

 private:
  explicit ExecutorLog(Echo echo) : echo_(std::move(echo)) {}

  void Follow();
  void ReadPipe() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const Echo echo_;
  int read_end_ = -1;
  int write_end_ = -1;
  int stop_event_ = -1;  // An executor's children may hold the pipe open for ever.
  absl::Mutex mu_;
  std::string news_ ABSL_GUARDED_BY(mu_);
  std::thread thread_;
};

// An Echo to this process's own standard error.
void EchoToStandardError(std::string_view text);

}  // namespace weir
