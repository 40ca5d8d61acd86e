#include "engine/keyed/keys.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "engine/storage/short_bytes.h"

namespace weir {

uint64_t* Keys::SetWords(size_t count) {
  size_ = count;
  are_words_ = true;
  if (words_.size() < count) words_.resize(count);
  return words_.data();
}

std::string_view* Keys::SetViews(size_t count) {
  size_ = count;
  are_words_ = mixed_ = false;
  if (views_.size() < count) views_.resize(count);
  return views_.data();
}

serde::ByteBuffer& Keys::StartBuilding(size_t count) {
  SetWords(count);  // They hold the keys' ends until the buffer stops moving.
  built_.Clear();
  return built_;
}

void Keys::FinishBuilding() {
  std::string_view* views = SetViews(size_);
  size_t begin = 0;
  for (size_t row = 0; row < size_; ++row) {
    views[row] = {built_.data() + begin, words_[row] - begin};
    begin = words_[row];
  }
}

std::string_view Keys::Bytes(size_t row, uint64_t& scratch) const {
  if (!are_words_) return views_[row];
  scratch = std::byteswap(words_[row]);
  return {reinterpret_cast<const char*>(&scratch), sizeof scratch};
}

uint64_t PrefixWord(std::string_view bytes) {
  const size_t size = std::min(bytes.size(), sizeof(uint64_t));
  std::array<char, kShortBytes> padded;
  CopyShort({bytes.data(), size}, padded.data());
  uint64_t word = 0;
  std::memcpy(&word, padded.data(), sizeof word);
  // In two steps, since a shift by 64 is undefined.
  return std::byteswap(word) & ~(~uint64_t{0} >> 4 * size >> 4 * size);
}

}  // namespace weir
