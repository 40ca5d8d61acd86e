#pragma once

#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"

namespace weir {

class Coordinator;

// Work for the one thread that owns the coordinator. Thread-safe.
class Mailbox {
 public:
  using Message = absl::AnyInvocable<void(Coordinator&) &&>;

  // Dropped after Close(): datasets may outlive their context.
  void Post(Message message) {
    const absl::MutexLock lock(mu_);
    if (!closed_) messages_.push_back(std::move(message));
  }

  // Waits up to `timeout` for messages. Returns false once closed and empty.
  bool Take(absl::Duration timeout, std::vector<Message>& messages) {
    const absl::MutexLock lock(mu_);
    mu_.AwaitWithTimeout(absl::Condition(this, &Mailbox::Ready), timeout);
    messages.swap(messages_);
    return !closed_ || !messages.empty();
  }

  void Close() {
    const absl::MutexLock lock(mu_);
    closed_ = true;
  }

 private:
  bool Ready() const ABSL_SHARED_LOCKS_REQUIRED(mu_) { return closed_ || !messages_.empty(); }

  absl::Mutex mu_;
  std::vector<Message> messages_ ABSL_GUARDED_BY(mu_);
  bool closed_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace weir
