#include "engine/rpc/link.h"

#include <string_view>

#include "engine/rpc/protocol.h"

namespace weir {

Link::Link(ByteStream* stream)
    : stream_(stream), reader_(stream), writer_([this] { WriteUntilStopped(); }) {}

Link::~Link() {
  {
    const absl::MutexLock lock(mu_);
    stopped_ = true;
  }
  writer_.join();
}

void Link::Send(const wire::Message& message, Payload payload) {
  std::string head = EncodePacketHead(message, payload == nullptr ? 0 : payload->size());
  const absl::MutexLock lock(mu_);
  if (!stopped_) queue_.push_back({std::move(head), std::move(payload)});
}

void Link::SendClose() {
  {
    const absl::MutexLock lock(mu_);
    queue_.clear();
  }
  wire::Message message;
  message.mutable_close();
  Send(message);
}

bool Link::Flush() {
  const auto flushed = [this]() ABSL_SHARED_LOCKS_REQUIRED(mu_) {
    return stopped_ || (queue_.empty() && !writing_);
  };
  const absl::MutexLock lock(mu_, absl::Condition(&flushed));
  return !stopped_;
}

absl::StatusOr<Packet> Link::Receive(absl::Duration silence_limit) {
  absl::StatusOr<Packet> packet = reader_.Next(silence_limit);
  if (absl::IsDeadlineExceeded(packet.status())) Cancel();
  return packet;
}

void Link::WriteUntilStopped() {
  const auto has_work = [this]()
                            ABSL_SHARED_LOCKS_REQUIRED(mu_) { return stopped_ || !queue_.empty(); };
  bool alive = true;
  while (true) {
    std::deque<Outgoing> batch;
    {
      const absl::MutexLock lock(mu_);
      writing_ = false;
      stopped_ |= !alive;
      mu_.AwaitWithTimeout(absl::Condition(&has_work), kHeartbeatInterval);
      batch.swap(queue_);
      if (stopped_) return;
      writing_ = true;
    }
    if (batch.empty()) batch.push_back({.head = EncodePacketHead(wire::Message(), 0)});
    alive = WriteBatch(batch);
  }
}

// Joins small packets into one write, and sends large payloads from where they are.
bool Link::WriteBatch(const std::deque<Outgoing>& batch) {
  std::string joined;
  for (const Outgoing& packet : batch) {
    joined += packet.head;
    if (packet.payload == nullptr) continue;
    if (joined.size() + packet.payload->size() <= kMaxChunkSize) {
      joined += *packet.payload;
      continue;
    }
    if (!WriteUnlessStopped(joined) || !WriteUnlessStopped(*packet.payload)) return false;
    joined.clear();
  }
  return WriteUnlessStopped(joined);
}

bool Link::WriteUnlessStopped(std::string_view bytes) {
  for (size_t offset = 0; offset < bytes.size(); offset += kMaxChunkSize) {
    if (const absl::MutexLock lock(mu_); stopped_) return false;
    if (!stream_->Write(bytes.substr(offset, kMaxChunkSize))) return false;
  }
  return true;
}

}  // namespace weir
