#include "engine/http/connection_pool.h"

#include <algorithm>
#include <iterator>
#include <utility>

namespace weir::http {

void ConnectionPool::Add(std::function<void()> connection) {
  const absl::MutexLock lock(mutex_);
  waiting_.push_back(std::move(connection));
  if (std::ssize(threads_) < std::min(++connections_, max_threads_)) {
    threads_.emplace_back([this] { Work(); });
  }
  changed_.Signal();
}

void ConnectionPool::Finish() {
  std::vector<std::thread> threads;
  {
    const absl::MutexLock lock(mutex_);
    is_finishing_ = true;
    threads.swap(threads_);
    changed_.SignalAll();
  }
  for (std::thread& thread : threads) thread.join();
}

void ConnectionPool::Work() {
  while (true) {
    std::function<void()> connection;
    {
      const absl::MutexLock lock(mutex_);
      while (waiting_.empty() && !is_finishing_) changed_.Wait(&mutex_);
      if (waiting_.empty()) return;
      connection = std::move(waiting_.front());
      waiting_.pop_front();
    }
    connection();
    --connections_;
  }
}

}  // namespace weir::http
