#include "engine/rpc/packet.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir {
namespace {

static_assert(std::endian::native == std::endian::little);

struct [[gnu::packed]] Sizes {
  uint32_t message;
  uint64_t payload;
};

// A size from the wire reserves no more than this before its bytes arrive.
constexpr size_t kMaxReservation = size_t{1} << 30;

}  // namespace

std::string EncodePacketHead(const wire::Message& message, size_t payload_size) {
  const Sizes sizes = {static_cast<uint32_t>(message.ByteSizeLong()), payload_size};
  std::string head(reinterpret_cast<const char*>(&sizes), sizeof(sizes));
  message.AppendToString(&head);
  return head;
}

absl::Status UnexpectedMessage(const wire::Message& message) {
  return absl::InvalidArgumentError(
      absl::StrCat("unexpected message of kind ", message.kind_case()));
}

absl::StatusOr<Packet> PacketReader::Next(absl::Duration silence_limit) {
  while (true) {
    WEIR_ASSIGN_OR_RETURN(const std::string head, Take(sizeof(Sizes), silence_limit));
    Sizes sizes = {};
    std::memcpy(&sizes, head.data(), sizeof(sizes));

    Packet packet;
    WEIR_ASSIGN_OR_RETURN(const std::string message, Take(sizes.message, silence_limit));
    if (!packet.message.ParseFromString(message)) return absl::DataLossError("malformed message");
    WEIR_ASSIGN_OR_RETURN(packet.payload, Take(sizes.payload, silence_limit));
    if (!message.empty()) return packet;
  }
}

absl::StatusOr<std::string> PacketReader::Take(size_t size, absl::Duration silence_limit) {
  std::string bytes;
  bytes.reserve(std::min(size, kMaxReservation));
  while (bytes.size() < size) {
    if (unread_.empty()) {
      const absl::StatusOr<std::string_view> read = stream_->Read(silence_limit);
      if (absl::IsDeadlineExceeded(read.status())) {
        return absl::DeadlineExceededError(
            absl::StrCat("no sign of life for ", absl::FormatDuration(silence_limit)));
      }
      WEIR_ASSIGN_OR_RETURN(unread_, read);
      if (unread_.empty()) return absl::UnavailableError("the connection was closed");
    }
    const std::string_view piece = unread_.substr(0, size - bytes.size());
    bytes.append(piece);
    unread_.remove_prefix(piece.size());
  }
  return bytes;
}

}  // namespace weir
