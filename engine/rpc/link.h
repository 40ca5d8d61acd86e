#pragma once

#include <deque>
#include <memory>
#include <string>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "engine/rpc/byte_stream.h"
#include "engine/rpc/packet.h"
#include "proto/wire.pb.h"

namespace weir {

// Shared, so that one large update goes to many workers without a copy for each.
using Payload = std::shared_ptr<const std::string>;

inline Payload MakePayload(std::string bytes) {
  return std::make_shared<const std::string>(std::move(bytes));
}

// Packets in both directions. A thread of its own does the writing, and fills idle time with
// heartbeats, so the peer hears from a process however busy it is. Any byte counts as a sign of
// life, so a large packet delays no heartbeat. Thread-safe, except that one thread receives.
class Link {
 public:
  // `stream` outlives the link.
  explicit Link(ByteStream* stream);
  // Drops what is unsent, and waits for the write in progress.
  ~Link();

  // Never blocks. Does nothing once the stream has ended.
  void Send(const wire::Message& message, Payload payload = nullptr);

  // Sends Close, in place of the packets that still wait.
  void SendClose();

  // Waits until all packets are written. False if the stream has ended.
  bool Flush();

  // As PacketReader::Next(). Silence also cancels the stream.
  absl::StatusOr<Packet> Receive(absl::Duration silence_limit);

  void Cancel() { stream_->Cancel(); }

 private:
  struct Outgoing {
    std::string head;
    Payload payload;
  };

  void WriteUntilStopped();
  bool WriteBatch(const std::deque<Outgoing>& batch);
  bool WriteUnlessStopped(std::string_view bytes);

  ByteStream* const stream_;
  PacketReader reader_;

  absl::Mutex mu_;
  std::deque<Outgoing> queue_ ABSL_GUARDED_BY(mu_);
  bool writing_ ABSL_GUARDED_BY(mu_) = false;
  bool stopped_ ABSL_GUARDED_BY(mu_) = false;

  std::thread writer_;
};

}  // namespace weir
