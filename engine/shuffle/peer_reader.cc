#include "engine/shuffle/peer_reader.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "engine/shuffle/cancellation.h"
#include "engine/shuffle/lost_outputs.h"
#include "serde/status.h"

namespace weir {
namespace {

// A dead worker costs none of this: the driver cancels its readers.
constexpr absl::Duration kReconnectLimit = absl::Seconds(3);
constexpr absl::Duration kReconnectPause = absl::Milliseconds(200);

}  // namespace

PeerReader::PeerReader(const Workspace& workspace, std::string address, FetchRequest request)
    : workspace_(workspace), address_(std::move(address)), request_(std::move(request)) {
  Connect();
}

PeerReader::~PeerReader() { workspace_.cancellation->Unwatch(stream_.get()); }

void PeerReader::Connect() {
  workspace_.cancellation->Unwatch(stream_.get());
  stream_ = workspace_.peers->Fetch(address_, request_);
  workspace_.cancellation->Watch(stream_.get());
  chunk_ = {};
  header_.reset();
  to_skip_ = delivered_;
}

absl::StatusOr<std::optional<std::string_view>> PeerReader::Next(uint32_t partition,
                                                                 uint32_t output,
                                                                 serde::ByteBuffer& frame,
                                                                 serde::FrameDecoder& decoder) {
  if (partition != request_.begin) {
    request_.begin = partition;
    delivered_ = 0;
  }
  std::optional<absl::Time> first_failure;
  while (true) {
    auto payload = TryNext(partition, output, frame, decoder);
    if (payload.ok()) return payload;
    WEIR_RETURN_IF_ERROR(workspace_.cancellation->Check());
    if (!first_failure.has_value()) {
      first_failure = absl::Now();
    } else if (absl::IsUnavailable(payload.status()) &&
               absl::Now() - *first_failure < kReconnectLimit) {
      WEIR_RETURN_IF_ERROR(workspace_.cancellation->Sleep(kReconnectPause));
    } else {
      absl::Status error = Annotate(payload.status(), absl::StrCat("fetching from ", address_));
      if (!LostOutputs(error).empty()) return error;
      return WithLostOutputs(std::move(error), request_.outputs);
    }
    Connect();
  }
}

absl::StatusOr<std::optional<std::string_view>> PeerReader::TryNext(uint32_t partition,
                                                                    uint32_t output,
                                                                    serde::ByteBuffer& frame,
                                                                    serde::FrameDecoder& decoder) {
  for (; to_skip_ > 0; --to_skip_) {
    WEIR_RETURN_IF_ERROR(ReadHeader(frame));
    WEIR_RETURN_IF_ERROR(ReadBody(frame));
  }
  if (!header_.has_value()) WEIR_RETURN_IF_ERROR(ReadHeader(frame));
  if (header_->partition != partition || header_->output != output) return std::nullopt;
  WEIR_RETURN_IF_ERROR(ReadBody(frame));
  const absl::StatusOr<std::string_view> payload = decoder.Decode(frame.view());
  if (!payload.ok()) return WithLostOutputs(payload.status(), {request_.outputs[output]});
  ++delivered_;
  return *payload;
}

absl::Status PeerReader::ReadHeader(serde::ByteBuffer& scratch) {
  PieceHeader& header = header_.emplace();
  WEIR_RETURN_IF_ERROR(Read(reinterpret_cast<char*>(&header), sizeof header));
  if (header.partition == kOutputLost) return ReadLosses(header, scratch);
  if (header.output >= request_.outputs.size() || header.partition < request_.begin) {
    return absl::DataLossError("the stream is out of order");
  }
  return absl::OkStatus();
}

absl::Status PeerReader::ReadLosses(PieceHeader header, serde::ByteBuffer& scratch) {
  WEIR_RETURN_IF_ERROR(ReadBody(scratch));
  const size_t list_size = header.output * sizeof(AttemptId);
  if (list_size > scratch.size()) return absl::DataLossError("the stream is malformed");
  std::vector<AttemptId> lost(header.output);
  scratch.view().copy(reinterpret_cast<char*>(lost.data()), list_size);
  return WithLostOutputs(absl::DataLossError(scratch.view().substr(list_size)), lost);
}

absl::Status PeerReader::ReadBody(serde::ByteBuffer& out) {
  out.Clear();
  out.Resize(std::exchange(header_, std::nullopt)->size);
  return Read(out.data(), out.size());
}

absl::Status PeerReader::Read(char* out, size_t size) {
  while (size > 0) {
    if (chunk_.empty()) {
      WEIR_ASSIGN_OR_RETURN(chunk_, stream_->Next());
      if (chunk_.empty()) return absl::DataLossError("the stream was cut short");
    }
    const size_t copied = chunk_.copy(out, size);
    chunk_.remove_prefix(copied);
    out += copied;
    size -= copied;
  }
  return absl::OkStatus();
}

}  // namespace weir
