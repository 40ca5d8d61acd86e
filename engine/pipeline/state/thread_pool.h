#pragma once

#include <condition_variable>
#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace weir::pipeline {

// Runs tasks in the order of their arrival, on threads that it starts as it needs them.
// Destruction waits for all tasks. Thread-safe.
class ThreadPool {
 public:
  explicit ThreadPool(size_t most_threads) : most_threads_(most_threads) {}
  ~ThreadPool();

  void Add(std::function<void()> task);

 private:
  void Work();

  const size_t most_threads_;
  std::mutex mu_;
  std::condition_variable changed_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool closing_ = false;
};

// Calls `task` for 0 to `count` - 1, several at a time: for work that mostly waits on storage.
// Returns one of the errors, after which it starts no more.
absl::Status ParallelFor(size_t count, absl::FunctionRef<absl::Status(size_t)> task);

}  // namespace weir::pipeline
