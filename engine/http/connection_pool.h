#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <thread>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace weir::http {

// Gives each connection a thread, which is made when first needed. Thread-safe.
class ConnectionPool {
 public:
  explicit ConnectionPool(int max_threads) : max_threads_(max_threads) {}

  void Add(std::function<void()> connection);
  // Waits for every connection that was added. REQUIRES: no more are added.
  void Finish();

  // A connection waits for a thread, so those that have one should give it up.
  bool is_crowded() const { return connections_ > max_threads_; }

 private:
  void Work();

  const int max_threads_;
  std::atomic<int> connections_ = 0;  // Waiting, or being served.
  absl::Mutex mutex_;
  absl::CondVar changed_;
  std::deque<std::function<void()>> waiting_ ABSL_GUARDED_BY(mutex_);
  std::vector<std::thread> threads_ ABSL_GUARDED_BY(mutex_);
  bool is_finishing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace weir::http
