#pragma once

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/functional/any_invocable.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "engine/driver/coordinator.h"

namespace weir {

// Work for the coordinator, done in order and by one thread at a time. Thread-safe.
class Mailbox {
 public:
  using Message = absl::AnyInvocable<void(Coordinator&) &&>;

  // With `senders_help`, a sender that finds the coordinator idle does the work itself, since
  // waking a thread takes longer than a small task. It must hold no lock that the cluster takes.
  explicit Mailbox(bool senders_help) : senders_help_(senders_help) {}

  // Dropped after Close(): datasets may outlive their context.
  void Post(Message message) {
    // Enough for what its own message leads to. Any more is left to Serve().
    constexpr int kMostRounds = 3;
    const absl::MutexLock lock(mu_);
    if (closed_) return;
    messages_.push_back(std::move(message));
    if (!senders_help_ || coordinator_ == nullptr || busy_) return;
    for (int round = 0; round < kMostRounds && !messages_.empty(); ++round) RunRound();
  }

  // Does the work that senders leave, and lets time pass. Returns once closed and empty.
  void Serve(Coordinator& coordinator) {
    const absl::MutexLock lock(mu_);
    coordinator_ = &coordinator;
    do {
      if (tick_at_ <= Now()) tick_at_ = absl::InfiniteDuration();
      RunRound();
      wakes_at_ = tick_at_;
      mu_.AwaitWithTimeout(absl::Condition(this, &Mailbox::NeedsServing), wakes_at_ - Now());
      mu_.Await(absl::Condition(this, &Mailbox::IsIdle));
    } while (!closed_ || !messages_.empty());
    coordinator_ = nullptr;
  }

  void Close() {
    const absl::MutexLock lock(mu_);
    closed_ = true;
  }

 private:
  static absl::Duration Now() {
    return absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
  }

  bool IsIdle() const ABSL_SHARED_LOCKS_REQUIRED(mu_) { return !busy_; }
  bool NeedsServing() const ABSL_SHARED_LOCKS_REQUIRED(mu_) {
    return !busy_ && (closed_ || !messages_.empty() || tick_at_ < wakes_at_);
  }

  void RunRound() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    Coordinator& coordinator = *coordinator_;
    busy_ = true;
    round_.swap(messages_);
    mu_.unlock();
    for (Message& message : round_) std::move(message)(coordinator);
    round_.clear();
    const absl::Duration wait = coordinator.Tick();
    mu_.lock();
    busy_ = false;
    // A tick stays due after its job has ended, or each job would wake the thread to ask for one.
    tick_at_ = std::min(tick_at_, Now() + wait);
  }

  const bool senders_help_;
  std::vector<Message> round_;  // Of the thread that is busy.

  absl::Mutex mu_;
  Coordinator* coordinator_ ABSL_GUARDED_BY(mu_) = nullptr;
  std::vector<Message> messages_ ABSL_GUARDED_BY(mu_);
  absl::Duration tick_at_ ABSL_GUARDED_BY(mu_) = absl::InfiniteDuration();
  absl::Duration wakes_at_ ABSL_GUARDED_BY(mu_) = absl::InfiniteDuration();
  bool busy_ ABSL_GUARDED_BY(mu_) = false;
  bool closed_ ABSL_GUARDED_BY(mu_) = false;
};

}  // namespace weir
