#pragma once

// A frame carries a payload of whole blocks over a wire or a disk, checked and perhaps compressed.
//
//   frame := 'W' 'F' version:u8 compression:u8 body_size:u32 payload_size:u32 header_check:u32
//            checksum:u64 body, padded with zeros to a multiple of 8

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/statusor.h"
#include "serde/byte_buffer.h"
#include "serde/checksum.h"

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace weir::serde {

inline constexpr size_t kFrameHeaderSize = 24;
inline constexpr size_t kMaxFramePayload = size_t{3} << 30;

// Not thread-safe. Reuse one: it keeps its zstd context and its buffer.
class FrameEncoder {
 public:
  // A frame is its header and then its body. Their total size is a multiple of 8.
  struct Frame {
    std::array<char, kFrameHeaderSize> header;
    std::string_view body;
  };

  // Does not compress without a level.
  explicit FrameEncoder(std::optional<int> zstd_level) : zstd_level_(zstd_level) {}

  // The body is `payload` itself if that is whole blocks and compression is off or does not help.
  // Otherwise it is valid until the next call. Throws std::length_error past kMaxFramePayload.
  Frame Encode(std::string_view payload);

 private:
  struct FreeContext {
    void operator()(ZSTD_CCtx_s* context) const;
  };

  // Fills `buffer_`, and returns whether the result is smaller than `payload`.
  bool Compress(std::string_view payload, int level);

  std::optional<int> zstd_level_;
  std::unique_ptr<ZSTD_CCtx_s, FreeContext> context_;
  ByteBuffer buffer_;
};

// Returns the size of the whole frame that starts with `header`, or DataLoss if the first
// kFrameHeaderSize bytes are missing or damaged.
absl::StatusOr<size_t> FrameSize(std::string_view header);

// Not thread-safe. Reuse one: it keeps its zstd context and its buffer.
class FrameDecoder {
 public:
  // Verifies exactly one frame and returns its payload, or DataLoss. The payload lies in `frame`,
  // or in an 8-aligned buffer that is valid until the next call.
  absl::StatusOr<std::string_view> Decode(std::string_view frame);

 private:
  struct FreeContext {
    void operator()(ZSTD_DCtx_s* context) const;
  };

  absl::StatusOr<std::string_view> Decompress(std::string_view body, size_t payload_size);

  std::unique_ptr<ZSTD_DCtx_s, FreeContext> context_;
  ByteBuffer buffer_;
};

}  // namespace weir::serde
