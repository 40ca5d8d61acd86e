#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/types/span.h"
#include "engine/keyed/keys.h"
#include "engine/storage/batch.h"

namespace weir {

// A key in twelve bytes. A word or a string of up to 11 bytes is there whole, so equal digests mean
// equal keys. A longer string is there as its hash.
struct KeyDigest {
  static constexpr size_t kMostInlineBytes = 11;
  static constexpr uint32_t kWord = 0xfe000000;
  static constexpr uint32_t kLong = 0xff000000;

  // The same in every process and release: partitioning rests on it.
  uint64_t Hash() const {
    uint64_t hash = (head ^ tail * 0xd6e8feb86659fd93) * 0x9e3779b97f4a7c15;
    hash = (hash ^ hash >> 32) * 0xbf58476d1ce4e5b9;
    return hash ^ hash >> 32;
  }

  uint64_t head;
  uint32_t tail;  // Never zero. For a short string: three more bytes, then its length plus one.
};

// Which of `partitions` a hash belongs to. Takes the high bits, since tables take the low ones.
inline uint32_t PartitionOf(uint64_t hash, uint32_t partitions) {
  return (hash >> 32) * partitions >> 32;
}

// The keys of one ordinary batch, each hashed once.
class HashedKeys {
 public:
  // Valid while the rows of `batch` are unchanged. REQUIRES: batch.size() <= kBatchRows.
  void Read(KeyReader& reader, const Batch& batch);

  size_t size() const { return keys_.size(); }
  const Keys& keys() const { return keys_; }
  KeyDigest digest(size_t row) const { return {heads_[row], tails_[row]}; }
  absl::Span<const uint64_t> hashes() const { return {hashes_.data(), size()}; }

 private:
  Keys keys_;
  std::array<uint64_t, kBatchRows> heads_;
  std::array<uint32_t, kBatchRows> tails_;
  std::array<uint64_t, kBatchRows> hashes_;
};

}  // namespace weir
