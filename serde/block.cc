#include "serde/block.h"

#include "absl/strings/str_cat.h"
#include "serde/byte_buffer.h"
#include "serde/bytes.h"

namespace weir::serde {
namespace {

using internal::Load;

constexpr uint8_t kVersion = 1;
constexpr uint8_t kHasFingerprint = 1;
constexpr uint8_t kHasDescription = 2;

constexpr size_t kFixedBytes = 10;
constexpr size_t kFingerprintBytes = 12;

absl::Status BadHeader() { return absl::DataLossError("a block's header is damaged"); }

}  // namespace

absl::StatusOr<Block> ConsumeBlock(std::string_view& rest) {
  const size_t size = rest.size() < kFixedBytes ? kFixedBytes : Load<uint32_t>(rest.data());
  if (size > rest.size()) {
    return absl::DataLossError(
        absl::StrCat("a block is cut short: it needs ", size, " bytes and has ", rest.size()));
  }
  if (size < kFixedBytes || size % 8 != 0 || size >= kMaxBlockBytes) return BadHeader();
  if (const auto version = Load<uint8_t>(&rest[8]); version != kVersion) {
    return absl::DataLossError(absl::StrCat("a block has format version ", version,
                                            ", and this Weir reads version ", kVersion));
  }
  const auto parts = Load<uint8_t>(&rest[9]);
  if (parts == 0 || parts > (kHasFingerprint | kHasDescription)) return BadHeader();

  Block block{.rows = Load<uint32_t>(&rest[4]),
              .codec = (parts & kHasFingerprint) != 0 ? Codec::kRegistered : Codec::kReflective,
              .bytes = rest.substr(0, size)};
  std::string_view unread = block.bytes.substr(kFixedBytes);
  if ((parts & kHasFingerprint) != 0) {
    if (unread.size() < kFingerprintBytes) return BadHeader();
    block.id = Load<uint32_t>(unread.data());
    block.fingerprint = Load<uint64_t>(unread.data() + 4);
    unread.remove_prefix(kFingerprintBytes);
  }
  if ((parts & kHasDescription) != 0) {
    const size_t length = unread.size() < 4 ? 0 : Load<uint32_t>(unread.data());
    if (length == 0 || length > unread.size() - 4) return BadHeader();
    block.description = unread.substr(4, length);
    unread.remove_prefix(4 + length);
  }
  if (block.rows > unread.size() * kGroupRows) return BadHeader();
  block.header_size = size - unread.size();
  rest.remove_prefix(size);
  return block;
}

namespace internal {

void BeginBlock(const Block& block, ByteBuffer& out) {
  const bool registered = block.codec == Codec::kRegistered;
  const bool described = !block.description.empty();
  char* to = out.Reserve(kFixedBytes + kFingerprintBytes + 4);
  Store(to + 4, static_cast<uint32_t>(block.rows));
  Store(to + 8, kVersion);
  Store<uint8_t>(to + 9, (registered ? kHasFingerprint : 0) | (described ? kHasDescription : 0));
  to += kFixedBytes;
  if (registered) {
    Store(to, block.id);
    Store(to + 4, block.fingerprint);
    to += kFingerprintBytes;
  }
  if (described) {
    Store(to, static_cast<uint32_t>(block.description.size()));
    to += 4;
  }
  out.ExtendTo(to);
  out.Append(block.description);
}

void EndBlock(char* block, size_t size) { Store(block, static_cast<uint32_t>(size)); }

}  // namespace internal
}  // namespace weir::serde
