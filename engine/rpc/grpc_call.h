#pragma once

// The state of one gRPC call, on either side: blocking reads and writes over gRPC's callbacks.

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/slice.h>

#include <cstddef>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/status.h"
#include "absl/synchronization/mutex.h"
#include "engine/rpc/byte_stream.h"
#include "engine/rpc/protocol.h"
#include "serde/status.h"

namespace weir {

// Reads one message ahead and writes one behind, so that the network works while the caller does.
// Messages are raw bytes: a read hands out the transport's own buffers.
template <typename Reactor>
class GrpcCall : public ByteStream, public Reactor {
 public:
  absl::StatusOr<std::string_view> Read(absl::Duration timeout) final {
    while (true) {
      WEIR_RETURN_IF_ERROR(CheckNotCancelled());
      while (next_slice_ < slices_.size()) {
        const grpc::Slice& slice = slices_[next_slice_++];
        if (slice.size() == 0) continue;
        return std::string_view(reinterpret_cast<const char*>(slice.begin()), slice.size());
      }
      WEIR_ASSIGN_OR_RETURN(const bool has_message, AwaitMessage(timeout));
      if (!has_message) {
        WEIR_RETURN_IF_ERROR(AwaitEnd());
        return std::string_view();
      }
      if (!incoming_.Dump(&slices_).ok()) return absl::DataLossError("unreadable gRPC message");
      next_slice_ = 0;
      incoming_.Clear();
      ReadAhead();
    }
  }

  bool Write(std::string_view bytes) final {
    for (size_t offset = 0; offset < bytes.size(); offset += kMaxChunkSize) {
      const std::string_view piece = bytes.substr(offset, kMaxChunkSize);
      const grpc::Slice copy(piece.data(), piece.size());
      if (!AwaitTurnToWrite()) return false;
      const absl::MutexLock lock(start_mu_);
      if (closed_) return false;
      Set(writing_, true);
      outgoing_ = grpc::ByteBuffer(&copy, 1);
      this->StartWrite(&outgoing_);
    }
    return true;
  }

  void OnReadDone(bool ok) final {
    const absl::MutexLock lock(mu_);
    reading_ = false;
    input_ended_ = !ok;
  }

  void OnWriteDone(bool ok) final {
    outgoing_.Clear();
    const absl::MutexLock lock(mu_);
    writing_ = false;
    output_ended_ = !ok;
  }

 protected:
  // The outcome of a call whose input has ended.
  virtual absl::Status AwaitEnd() = 0;

  void ReadAhead() {
    const absl::MutexLock lock(start_mu_);
    Set(reading_, true);
    if (!closed_) this->StartRead(&incoming_);
  }

  // No read or write starts after this. True the first time.
  bool Close() {
    const absl::MutexLock lock(start_mu_);
    return !std::exchange(closed_, true);
  }

  void WakeCallers() { Set(cancelled_, true); }

  void AwaitLastWrite() {
    const auto idle = [this]() ABSL_SHARED_LOCKS_REQUIRED(mu_) { return !writing_; };
    const absl::MutexLock lock(mu_, absl::Condition(&idle));
  }

  absl::Status CheckNotCancelled() {
    const absl::MutexLock lock(mu_);
    return cancelled_ ? absl::CancelledError("the call was cancelled") : absl::OkStatus();
  }

  absl::Mutex mu_;
  bool cancelled_ = false;  // This and the flags below are guarded by mu_.

 private:
  void Set(bool& flag, bool value) {
    const absl::MutexLock lock(mu_);
    flag = value;
  }

  absl::StatusOr<bool> AwaitMessage(absl::Duration timeout) {
    const auto ready = [this] { return !reading_ || cancelled_; };
    const absl::MutexLock lock(mu_);
    if (!mu_.AwaitWithTimeout(absl::Condition(&ready), timeout)) {
      return absl::DeadlineExceededError("nothing to read");
    }
    return !cancelled_ && !input_ended_;
  }

  bool AwaitTurnToWrite() {
    const auto ready = [this] { return !writing_ || cancelled_; };
    const absl::MutexLock lock(mu_, absl::Condition(&ready));
    return !cancelled_ && !output_ended_;
  }

  bool reading_ = false;
  bool writing_ = false;
  bool input_ended_ = false;
  bool output_ended_ = false;

  // Held while an operation starts. gRPC's callbacks never take it.
  absl::Mutex start_mu_;
  bool closed_ ABSL_GUARDED_BY(start_mu_) = false;

  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer outgoing_;
  std::vector<grpc::Slice> slices_;
  size_t next_slice_ = 0;
};

}  // namespace weir
