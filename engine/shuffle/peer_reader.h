#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/shuffle/fetch_stream.h"
#include "engine/shuffle/peer_client.h"
#include "engine/shuffle/workspace.h"
#include "serde/byte_buffer.h"
#include "serde/frame.h"

namespace weir {

// Reads all that a task needs from one other worker, through one stream. After a damaged frame it
// fetches the rest again, once. After a broken connection it keeps trying for a few seconds, and
// then fails with Unavailable. Not thread-safe.
class PeerReader {
 public:
  // Starts the transfer.
  PeerReader(const Workspace& workspace, std::string address, FetchRequest request);
  PeerReader(const PeerReader&) = delete;
  PeerReader& operator=(const PeerReader&) = delete;
  ~PeerReader();

  // Reads the next frame of `partition` from `request.outputs[output]` into `frame` and returns
  // its verified payload, or nothing if there is no more. An error names the lost outputs.
  // REQUIRES: calls follow the stream's order, and skip nothing.
  absl::StatusOr<std::optional<std::string_view>> Next(uint32_t partition, uint32_t output,
                                                       serde::ByteBuffer& frame,
                                                       serde::FrameDecoder& decoder);

 private:
  void Connect();
  absl::StatusOr<std::optional<std::string_view>> TryNext(uint32_t partition, uint32_t output,
                                                          serde::ByteBuffer& frame,
                                                          serde::FrameDecoder& decoder);
  absl::Status ReadHeader(serde::ByteBuffer& scratch);
  absl::Status ReadLosses(PieceHeader header, serde::ByteBuffer& scratch);
  absl::Status ReadBody(serde::ByteBuffer& out);
  absl::Status Read(char* out, size_t size);

  const Workspace& workspace_;
  const std::string address_;
  FetchRequest request_;  // `begin` follows the reading, for a second fetch.
  std::unique_ptr<ChunkStream> stream_;
  std::string_view chunk_;
  std::optional<PieceHeader> header_;
  size_t delivered_ = 0;  // Frames of partition `request_.begin`.
  size_t to_skip_ = 0;
};

}  // namespace weir
