#pragma once

// Messages over a byte stream. The payload stays outside protobuf, so it has no limit of size.
//
//   packet := message_size:u32le  payload_size:u64le  message  payload
//
// A packet with an empty message is a heartbeat.

#include <cstddef>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "engine/rpc/byte_stream.h"
#include "proto/wire.pb.h"

namespace weir {

struct Packet {
  wire::Message message;
  std::string payload;
};

// All of a packet but its payload.
std::string EncodePacketHead(const wire::Message& message, size_t payload_size);

// The error for a message that the protocol does not allow at this point.
absl::Status UnexpectedMessage(const wire::Message& message);

// Not thread-safe.
class PacketReader {
 public:
  explicit PacketReader(ByteStream* stream) : stream_(stream) {}

  // Returns the next packet that is not a heartbeat. The end of the stream is Unavailable, and
  // `silence_limit` without a byte is DeadlineExceeded. An error is final.
  absl::StatusOr<Packet> Next(absl::Duration silence_limit);

 private:
  absl::StatusOr<std::string> Take(size_t size, absl::Duration silence_limit);

  ByteStream* stream_;
  std::string_view unread_;
};

}  // namespace weir
