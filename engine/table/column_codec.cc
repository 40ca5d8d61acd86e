// A column in a block. A page is that of serde/page.h, with a number for each row.
//
//   column := has_nulls:u8 [valid:bit..., padded to a byte] values
//   values := page                       numbers of up to eight bytes
//           | page...                    wider ones, eight bytes at a time
//           | lengths:page byte...       strings
//           | lengths:page [column]      lists, and their elements if there are any
//           | column...                  structs

#include <algorithm>
#include <cstring>

#include "engine/storage/short_bytes.h"
#include "engine/table/column.h"
#include "serde/page.h"
#include "serde/reader.h"

namespace weir {
namespace {

using serde::internal::Load;
using serde::internal::Reader;
using serde::internal::Store;

template <typename Get>
void AppendPage(size_t count, Get get, serde::ByteBuffer& out) {
  char* to = out.Reserve(serde::internal::PageRoom(count));
  serde::internal::WritePage(to, count, serde::internal::GuessWindow(count, get), get);
  out.ExtendTo(to);
}

// Any bits come back as they were, so signed numbers stand for all.
template <typename T, size_t kStride = sizeof(T)>
void EncodeNumbers(const char* data, RowIndexes rows, serde::ByteBuffer& out) {
  AppendPage(
      rows.size(),
      [data, rows = rows.data()](size_t i) { return Load<T>(data + size_t{rows[i]} * kStride); },
      out);
}

void EncodeLane(const char* data, size_t stride, RowIndexes rows, serde::ByteBuffer& out) {
  AppendPage(
      rows.size(),
      [=, rows = rows.data()](size_t i) { return Load<int64_t>(data + rows[i] * stride); }, out);
}

void EncodeFixed(const char* data, size_t width, RowIndexes rows, serde::ByteBuffer& out) {
  if (width == 1) return EncodeNumbers<int8_t>(data, rows, out);
  if (width == 2) return EncodeNumbers<int16_t>(data, rows, out);
  if (width == 4) return EncodeNumbers<int32_t>(data, rows, out);
  if (width == 8) return EncodeNumbers<int64_t>(data, rows, out);
  for (size_t lane = 0; lane < width; lane += 8) EncodeLane(data + lane, width, rows, out);
}

template <typename T>
void DecodeNumbers(Reader& block, size_t count, size_t stride, char* to) {
  block.TakePage(count, sizeof(T)).ForEach<sizeof(T)>(count, [=](size_t i, uint64_t value) {
    Store(to + i * stride, static_cast<T>(value));
  });
}

void DecodeFixed(Reader& block, size_t count, size_t width, char* to) {
  if (width == 1) return DecodeNumbers<uint8_t>(block, count, 1, to);
  if (width == 2) return DecodeNumbers<uint16_t>(block, count, 2, to);
  if (width == 4) return DecodeNumbers<uint32_t>(block, count, 4, to);
  for (size_t lane = 0; lane < width; lane += 8) {
    DecodeNumbers<uint64_t>(block, count, width, to + lane);
  }
}

void EncodeValidity(const uint8_t* validity, RowIndexes rows, serde::ByteBuffer& out) {
  uint8_t all = 1;
  if (validity != nullptr) {
    for (const RowIndex row : rows) all &= validity[row];
  }
  out.AppendByte(all ^ 1);
  if (all == 1) return;
  for (size_t begin = 0; begin < rows.size(); begin += 8) {
    unsigned bits = 0;
    for (size_t i = std::min(begin + 8, rows.size()); i-- > begin;) {
      bits = bits << 1 | validity[rows[i]];
    }
    out.AppendByte(bits);
  }
}

}  // namespace

void Column::Encode(RowIndexes rows, serde::ByteBuffer& out) const {
  EncodeValidity(validity_, rows, out);
  if (width_ > 0) return EncodeFixed(data_, width_, rows, out);
  if (kind_ == Kind::kStruct) {
    for (const Column& field : children_) field.Encode(rows, out);
    return;
  }
  const uint64_t* const offsets = offsets_;
  const auto length = [offsets, rows = rows.data()](size_t i) {
    return offsets[size_t{rows[i]} + 1] - offsets[rows[i]];
  };
  AppendPage(rows.size(), length, out);
  if (kind_ == Kind::kList) {
    const std::vector<RowIndex> elements = ElementsOf(rows);
    if (!elements.empty()) children_[0].Encode(elements, out);
    return;
  }
  const char* const data = data_;
  char* to = out.Reserve(rows.size() * kShortBytes);
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string_view text(data + offsets[rows[i]], length(i));
    if (text.size() <= kShortBytes) {
      CopyShort(text, to);
    } else {
      out.ExtendTo(to);
      to = out.Reserve(text.size() + (rows.size() - i) * kShortBytes);
      std::memcpy(to, text.data(), text.size());
    }
    to += text.size();
  }
  out.ExtendTo(to);
}

void Column::Decode(Reader& block, size_t count) {
  if (count == 0) return;
  if (block.TakeByte() != 0) {
    const std::string_view bits = block.Take((count + 7) / 8);
    uint8_t* flags = GrowValidity(count, true);
    for (size_t i = 0; i < count; ++i) flags[i] = bits[i / 8] >> i % 8 & 1;
  } else {
    MarkValid(count);
  }
  if (width_ > 0) {
    DecodeFixed(block, count, width_, GrowData(count * width_));
  } else if (kind_ == Kind::kStruct) {
    for (Column& field : children_) field.Decode(block, count);
  } else {
    uint64_t* const offsets = GrowOffsets(count);
    const uint64_t start = offsets[-1];
    uint64_t end = start;
    block.TakePage(count, 4).ForEach<4>(count, [&](size_t i, uint64_t length) {
      offsets[i] = end += static_cast<uint32_t>(length);
    });
    if (end - start >= serde::kMaxBlockBytes) Reader::Fail("a length is out of range");
    if (kind_ == Kind::kList) {
      children_[0].Decode(block, end - start);
    } else {
      const std::string_view bytes = block.Take(end - start);
      std::ranges::copy(bytes, GrowData(bytes.size()));
    }
  }
  size_ += count;
}

}  // namespace weir
