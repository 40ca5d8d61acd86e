#include "engine/pipeline/state/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace weir::pipeline {

ThreadPool::~ThreadPool() {
  {
    const std::scoped_lock lock(mu_);
    closing_ = true;
  }
  changed_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void ThreadPool::Add(std::function<void()> task) {
  const std::scoped_lock lock(mu_);
  tasks_.push_back(std::move(task));
  if (tasks_.size() > idle_ && threads_.size() < most_threads_ && !closing_) {
    threads_.emplace_back([this] { Work(); });
  }
  changed_.notify_one();
}

void ThreadPool::Work() {
  std::unique_lock lock(mu_);
  while (true) {
    ++idle_;
    changed_.wait(lock, [&] { return closing_ || !tasks_.empty(); });
    --idle_;
    if (tasks_.empty()) return;
    std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
  }
}

absl::Status ParallelFor(size_t count, absl::FunctionRef<absl::Status(size_t)> task) {
  constexpr size_t kThreads = 8;
  std::atomic<size_t> next = 0;
  std::mutex mu;
  absl::Status status;
  const auto work = [&] {
    for (size_t index = next++; index < count; index = next++) {
      const absl::Status result = task(index);
      if (result.ok()) continue;
      next = count;
      const std::scoped_lock lock(mu);
      status.Update(result);
    }
  };
  std::vector<std::thread> helpers;
  for (size_t i = 1; i < std::min(count, kThreads); ++i) helpers.emplace_back(work);
  work();
  for (std::thread& helper : helpers) helper.join();
  return status;
}

}  // namespace weir::pipeline
