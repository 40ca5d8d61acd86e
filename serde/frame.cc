#include "serde/frame.h"

#include <bit>
#include <new>
#include <stdexcept>

#include "absl/strings/str_cat.h"
#include "serde/bytes.h"
#include "serde/status.h"
#include "zstd.h"

namespace weir::serde {
namespace {

using internal::RoundUpTo8;

constexpr std::array<char, 2> kMagic = {'W', 'F'};
constexpr uint8_t kVersion = 1;

// A zstd block takes at least 4 bytes and yields at most 128 KiB.
constexpr size_t kMaxZstdRatio = ZSTD_BLOCKSIZE_MAX / 4;

enum class Compression : uint8_t { kNone, kZstd };

struct Header {
  std::array<char, 2> magic = kMagic;
  uint8_t version = kVersion;
  Compression compression = Compression::kNone;
  uint32_t body_size = 0;
  uint32_t payload_size = 0;
  uint32_t header_check = 0;
  uint64_t checksum = 0;

  // Hashes the fields before `header_check`. Its low half is that check; all of it seeds
  // `checksum`.
  uint64_t Hash() const {
    return Checksum({reinterpret_cast<const char*>(this), offsetof(Header, header_check)});
  }

  size_t FrameSize() const { return kFrameHeaderSize + RoundUpTo8(body_size); }

  bool SizesAgree() const {
    if (payload_size > kMaxFramePayload) return false;
    if (compression == Compression::kNone) return body_size == payload_size;
    return compression == Compression::kZstd && body_size < payload_size &&
           payload_size <= body_size * kMaxZstdRatio;
  }
};
static_assert(sizeof(Header) == kFrameHeaderSize);

absl::StatusOr<Header> ParseHeader(std::string_view bytes) {
  if (bytes.size() < kFrameHeaderSize) {
    return absl::DataLossError(absl::StrCat("a frame is cut short: its header needs ",
                                            kFrameHeaderSize, " bytes and has ", bytes.size()));
  }
  const auto header = internal::Load<Header>(bytes.data());
  if (header.magic != kMagic || header.header_check != static_cast<uint32_t>(header.Hash())) {
    return absl::DataLossError("a frame's header is damaged");
  }
  if (header.version != kVersion) {
    return absl::DataLossError(absl::StrCat("a frame has format version ", header.version,
                                            ", and this Weir reads version ", kVersion));
  }
  if (!header.SizesAgree()) return absl::DataLossError("a frame's header has impossible sizes");
  return header;
}

}  // namespace

void FrameEncoder::FreeContext::operator()(ZSTD_CCtx* context) const { ZSTD_freeCCtx(context); }

bool FrameEncoder::Compress(std::string_view payload, int level) {
  if (context_ == nullptr) context_.reset(ZSTD_createCCtx());
  if (context_ == nullptr) throw std::bad_alloc();
  buffer_.Clear();
  const size_t room = ZSTD_compressBound(payload.size());
  const size_t size = ZSTD_compressCCtx(context_.get(), buffer_.Reserve(room), room, payload.data(),
                                        payload.size(), level);
  if (ZSTD_isError(size) != 0) {
    throw std::runtime_error(absl::StrCat("zstd failed: ", ZSTD_getErrorName(size)));
  }
  buffer_.Resize(size);
  return RoundUpTo8(size) < payload.size();
}

FrameEncoder::Frame FrameEncoder::Encode(std::string_view payload) {
  if (payload.size() > kMaxFramePayload) {
    throw std::length_error(
        absl::StrCat("a frame of ", payload.size(), " bytes is past the limit of 3 GiB"));
  }
  Header header;
  std::string_view body = payload;
  if (zstd_level_.has_value() && Compress(payload, *zstd_level_)) {
    header.compression = Compression::kZstd;
    body = buffer_.view();
  } else if (payload.size() % 8 != 0) {
    buffer_.Clear();
    buffer_.Append(payload);
  }
  header.body_size = static_cast<uint32_t>(body.size());
  header.payload_size = static_cast<uint32_t>(payload.size());
  if (body.size() % 8 != 0) {
    while (buffer_.size() % 8 != 0) buffer_.AppendByte(0);
    body = buffer_.view();
  }
  const uint64_t hash = header.Hash();
  header.header_check = static_cast<uint32_t>(hash);
  header.checksum = Checksum(body, hash);
  return {.header = std::bit_cast<std::array<char, kFrameHeaderSize>>(header), .body = body};
}

absl::StatusOr<size_t> FrameSize(std::string_view header) {
  WEIR_ASSIGN_OR_RETURN(const Header parsed, ParseHeader(header));
  return parsed.FrameSize();
}

void FrameDecoder::FreeContext::operator()(ZSTD_DCtx* context) const { ZSTD_freeDCtx(context); }

absl::StatusOr<std::string_view> FrameDecoder::Decode(std::string_view frame) {
  WEIR_ASSIGN_OR_RETURN(const Header header, ParseHeader(frame));
  if (frame.size() != header.FrameSize()) {
    return absl::DataLossError(
        absl::StrCat("a frame should have ", header.FrameSize(), " bytes and has ", frame.size()));
  }
  const std::string_view padded = frame.substr(kFrameHeaderSize);
  if (Checksum(padded, header.Hash()) != header.checksum) {
    return absl::DataLossError("a frame is damaged: its checksum does not match");
  }
  const std::string_view body = padded.substr(0, header.body_size);
  if (header.compression == Compression::kNone) return body;
  return Decompress(body, header.payload_size);
}

absl::StatusOr<std::string_view> FrameDecoder::Decompress(std::string_view body,
                                                          size_t payload_size) {
  if (ZSTD_getFrameContentSize(body.data(), body.size()) != payload_size) {
    return absl::DataLossError("a frame's header and its zstd data disagree on the size");
  }
  if (context_ == nullptr) context_.reset(ZSTD_createDCtx());
  if (context_ == nullptr) throw std::bad_alloc();
  buffer_.Clear();
  buffer_.Resize(payload_size);
  const size_t size =
      ZSTD_decompressDCtx(context_.get(), buffer_.data(), payload_size, body.data(), body.size());
  if (size != payload_size) {
    return absl::DataLossError(
        absl::StrCat("a frame's zstd data is damaged: ", ZSTD_getErrorName(size)));
  }
  return buffer_.view();
}

}  // namespace weir::serde
