#include "engine/table/expression/per_value.h"

#include <algorithm>
#include <limits>

namespace weir::scalar {
namespace {

constexpr size_t kMaxBatchBytes = std::numeric_limits<int32_t>::max();
thread_local size_t batch_limit = kMaxBatchBytes;

// A skipped row ends where the one before it does.
void CloseGaps(const RowSet& valid, arrow::Buffer& offsets) {
  if (valid.full()) return;
  int32_t* const ends = offsets.mutable_data_as<int32_t>() + 1;
  int32_t last = 0;
  for (int64_t row = 0; row < valid.batch_rows(); ++row) {
    ends[row] = last = std::max(last, ends[row]);
  }
}

}  // namespace

std::string Quote(Text text) {
  size_t size = std::min<size_t>(text.size(), 80);
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  return absl::StrCat("'", text.substr(0, size), size < text.size() ? "...'" : "'");
}

void CheckBatchSize(size_t count, size_t item_bytes) {
  if (count * item_bytes <= batch_limit) return;
  if (batch_limit < kMaxBatchBytes) throw BatchLimit::Exceeded();
  Fail("the values of one batch of rows would take more than 2 GiB; make them shorter");
}

BatchLimit::BatchLimit(size_t bytes) { batch_limit = std::min(bytes, kMaxBatchBytes); }
BatchLimit::~BatchLimit() { batch_limit = kMaxBatchBytes; }

Slots::Slots(int64_t bytes, bool zeroed)
    : buffer_(Allocate(bytes, zeroed)), data_(buffer_->mutable_data()) {}
Slots::~Slots() = default;

Data Slots::Finish(const TypeRef& type, const RowSet& valid) const {
  return MakeData(type, valid, {buffer_});
}

TextWriter::TextWriter() { Grow(0); }
TextWriter::~TextWriter() = default;

void TextWriter::Grow(size_t more) {
  const Text kept = view();
  CheckBatchSize(kept.size() + more, 1);
  const size_t capacity =
      std::clamp<size_t>(std::max(kept.size() + more, kept.size() * 2), 16 << 10, kMaxBatchBytes);
  BufferRef grown = Allocate(capacity, false);
  begin_ = grown->mutable_data_as<char>();
  end_ = begin_ + kept.copy(begin_, kept.size());
  limit_ = begin_ + capacity;
  buffer_ = std::move(grown);
}

Data TextWriter::Finish(const TypeRef& type, const RowSet& valid, const BufferRef& offsets) {
  CloseGaps(valid, *offsets);
  return MakeData(type, valid, {offsets, arrow::SliceBuffer(buffer_, 0, size())});
}

Data TextListWriter::Finish(const TypeRef& type, const RowSet& valid, const BufferRef& offsets) {
  RowSet present = RowSet::All(size());
  for (const int32_t element : nulls_) present.Remove(element);
  const BufferRef element_offsets = Allocate((ends_.size() + 1) * sizeof(int32_t), true);
  std::ranges::copy(ends_, element_offsets->mutable_data_as<int32_t>() + 1);
  CloseGaps(valid, *offsets);
  return MakeData(type, valid, {offsets}, {text_.Finish(arrow::utf8(), present, element_offsets)});
}

RowSet AllValid(absl::Span<const Vector> arguments, RowSet rows) {
  for (const Vector& argument : arguments) rows = argument.Valid(std::move(rows));
  return rows;
}

}  // namespace weir::scalar
