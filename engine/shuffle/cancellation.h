#pragma once

#include <atomic>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "engine/shuffle/peer_client.h"

namespace weir {

// Stops one task, even while it waits for a peer. Thread-safe.
class Cancellation {
 public:
  void Cancel() {
    const absl::MutexLock lock(mu_);
    cancelled_ = true;
    for (ChunkStream* stream : streams_) stream->Cancel();
  }

  bool cancelled() const { return cancelled_.load(std::memory_order_relaxed); }
  absl::Status Check() const {
    return cancelled() ? absl::CancelledError("the task was cancelled") : absl::OkStatus();
  }

  // Returns early, with Check()'s error, if the task is cancelled.
  absl::Status Sleep(absl::Duration duration) {
    const absl::MutexLock lock(mu_);
    mu_.AwaitWithTimeout(absl::Condition(this, &Cancellation::cancelled), duration);
    return Check();
  }

  // `stream` must live until Unwatch().
  void Watch(ChunkStream* stream) {
    const absl::MutexLock lock(mu_);
    streams_.push_back(stream);
    if (cancelled_) stream->Cancel();
  }

  void Unwatch(ChunkStream* stream) {
    const absl::MutexLock lock(mu_);
    std::erase(streams_, stream);
  }

 private:
  std::atomic<bool> cancelled_ = false;
  absl::Mutex mu_;
  std::vector<ChunkStream*> streams_ ABSL_GUARDED_BY(mu_);
};

}  // namespace weir
