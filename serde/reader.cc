#include "serde/reader.h"

#include <algorithm>
#include <string>

#include "serde/bytes.h"
#include "serde/page.h"

namespace weir::serde::internal {

Reader::Reader(std::string_view block, size_t offset)
    : start_(block.data()),
      next_(start_ + offset),
      end_(start_ + block.size()),
      elements_left_(remaining() * kGroupRows) {}

void Reader::Fail(std::string_view cause) { throw DamagedBlock(std::string(cause)); }

uint64_t Reader::TakeVarint() {
  uint64_t value = 0;
  for (int shift = 0; shift < 64; shift += 7) {
    const uint64_t byte = TakeByte();
    value |= (byte & 0x7f) << shift;
    if (byte < 0x80) return value;
  }
  Fail("a number has no end");
}

Page Reader::TakePage(size_t count, size_t most_width) {
  const size_t width = TakeByte();
  if (width > most_width) Fail("a number is wider than its type");
  const uint64_t zigzag = TakeVarint();
  return {.distances = Take(count * width).data(),
          .base = (zigzag >> 1) ^ (0 - (zigzag & 1)),
          .width = width};
}

void Reader::TakeSizes(absl::Span<Run> runs, size_t most) {
  uint64_t largest = 0;
  TakePage(runs.size(), 4).ForEach<4>(runs.size(), [&](size_t i, uint64_t size) {
    runs[i].size = size;
    largest = std::max(largest, size);
  });
  if (largest > most) Fail("a length or an index is out of range");
}

size_t Reader::TakeLengths(absl::Span<Run> runs, size_t element_size, size_t most) {
  TakeSizes(runs, most);
  const size_t total = TotalSize(runs);
  if (total > std::min({elements_left_, remaining() * kGroupRows, kMaxBlockBytes})) {
    Fail("it claims more elements than it can hold");
  }
  elements_left_ -= total;
  element_bytes_ += total * element_size;
  if (element_bytes_ >= kMaxBlockBytes) Fail("its records would take 2 GiB or more");
  return total;
}

void Reader::Align() {
  const auto offset = static_cast<size_t>(next_ - start_);
  for (const char byte : Take(RoundUpTo8(offset) - offset)) {
    if (byte != 0) Fail("its padding is not zero");
  }
}

void Reader::Finish() {
  Align();
  if (remaining() > 0) Fail("bytes follow its last record");
}

}  // namespace weir::serde::internal
