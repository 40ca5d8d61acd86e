#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "engine/storage/batch.h"
#include "serde/byte_buffer.h"

namespace weir {

// The canonical keys of a batch's rows (see serde/key.h): all 64-bit words, or all byte strings.
// Words order as unsigned numbers, strings by their bytes.
class Keys {
 public:
  // Each starts over with `count` keys, for the caller to fill in.
  uint64_t* SetWords(size_t count);
  std::string_view* SetViews(size_t count);

  // For keys that must be built: append each to the buffer, call EndKey(), and after the last one
  // FinishBuilding().
  serde::ByteBuffer& StartBuilding(size_t count);
  void EndKey(size_t row) { words_[row] = built_.size(); }
  void FinishBuilding();

  // Says that other batches may give words for the strings of eight bytes, which must hash alike.
  // That is how a 64-bit key with a few more values, such as null, costs nothing where it has none.
  void MixWithWords() { mixed_ = true; }
  bool mixed() const { return mixed_; }

  size_t size() const { return size_; }
  bool are_words() const { return are_words_; }
  absl::Span<const uint64_t> words() const { return {words_.data(), size_}; }
  absl::Span<const std::string_view> views() const { return {views_.data(), size_}; }

  // Either kind as bytes, which order as the key does. A word is written to `scratch`.
  std::string_view Bytes(size_t row, uint64_t& scratch) const;

 private:
  size_t size_ = 0;
  bool are_words_ = true;
  bool mixed_ = false;
  std::vector<uint64_t> words_;
  std::vector<std::string_view> views_;
  serde::ByteBuffer built_;
};

// The first eight bytes as a big-endian number, padded with zeros.
uint64_t PrefixWord(std::string_view bytes);

// The typed part of an operator that finds keys.
class KeyReader {
 public:
  virtual ~KeyReader() = default;
  // `keys` may view `batch`, and are valid while its rows are unchanged.
  virtual void Read(const Batch& batch, Keys& keys) = 0;
  // The same, but the keys need only order this batch's rows among themselves.
  virtual void ReadToSort(const Batch& batch, Keys& keys) { Read(batch, keys); }
  // The key of one row, for people to read.
  virtual std::string Describe(const Batch& batch, size_t row) { return batch.Describe(row); }
};

}  // namespace weir
