#include "engine/keyed/hashed_keys.h"

#include <cstring>

#include "absl/base/optimization.h"
#include "engine/storage/short_bytes.h"
#include "serde/frame.h"

namespace weir {
namespace {

// For each length, the bits of a digest that hold the string.
constexpr auto kMasks = [] {
  std::array<KeyDigest, KeyDigest::kMostInlineBytes + 1> masks{};
  for (size_t size = 1; size < masks.size(); ++size) {
    masks[size] = masks[size - 1];
    if (size <= 8) {
      masks[size].head |= uint64_t{0xff} << 8 * (size - 1);
    } else {
      masks[size].tail |= uint32_t{0xff} << 8 * (size - 9);
    }
  }
  return masks;
}();

KeyDigest DigestOf(std::string_view key) {
  if (ABSL_PREDICT_FALSE(key.size() > KeyDigest::kMostInlineBytes)) {
    return {serde::Checksum(key), KeyDigest::kLong};
  }
  std::array<char, kShortBytes> bytes;
  CopyShort(key, bytes.data());
  KeyDigest digest;
  std::memcpy(&digest.head, bytes.data(), sizeof digest.head);
  std::memcpy(&digest.tail, bytes.data() + sizeof digest.head, sizeof digest.tail);
  const KeyDigest& mask = kMasks[key.size()];
  return {digest.head & mask.head, (digest.tail & mask.tail) | static_cast<uint32_t>(key.size() + 1)
                                                                   << 24};
}

}  // namespace

void HashedKeys::Read(KeyReader& reader, const Batch& batch) {
  reader.Read(batch, keys_);
  const auto fill = [&](auto keys, auto digest_of) {
    for (size_t row = 0; row < keys.size(); ++row) {
      const KeyDigest digest = digest_of(keys[row]);
      heads_[row] = digest.head;
      tails_[row] = digest.tail;
      hashes_[row] = digest.Hash();
    }
  };
  if (keys_.are_words()) {
    fill(keys_.words(), [](uint64_t word) { return KeyDigest{word, KeyDigest::kWord}; });
  } else if (keys_.mixed()) {
    fill(keys_.views(), [](std::string_view key) {
      return key.size() == 8 ? KeyDigest{PrefixWord(key), KeyDigest::kWord} : DigestOf(key);
    });
  } else {
    fill(keys_.views(), [](std::string_view key) { return DigestOf(key); });
  }
}

}  // namespace weir
