#include "engine/table/column.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "engine/storage/short_bytes.h"

namespace weir {
namespace {

template <size_t kWidth>
void GatherFixed(const char* __restrict from, RowIndexes rows, char* __restrict to) {
#pragma clang loop vectorize(disable) unroll_count(4)
  for (size_t i = 0; i < rows.size(); ++i) {
    std::memcpy(to + i * kWidth, from + size_t{rows[i]} * kWidth, kWidth);
  }
}

void GatherFixed(const void* from, size_t width, RowIndexes rows, void* to) {
  const auto* source = static_cast<const char*>(from);
  auto* target = static_cast<char*>(to);
  switch (width) {
    case 1:
      return GatherFixed<1>(source, rows, target);
    case 2:
      return GatherFixed<2>(source, rows, target);
    case 4:
      return GatherFixed<4>(source, rows, target);
    case 8:
      return GatherFixed<8>(source, rows, target);
    case 16:
      return GatherFixed<16>(source, rows, target);
    default:
      for (const RowIndex row : rows) {
        for (size_t at = 0; at < width; at += 8, target += 8) {
          std::memcpy(target, source + row * width + at, 8);
        }
      }
  }
}

}  // namespace

Column Column::NewEmpty() const {
  Column column;
  column.kind_ = kind_;
  column.varies_ = varies_;
  column.width_ = width_;
  column.fixed_bytes_ = fixed_bytes_;
  for (const Column& child : children_) column.children_.push_back(child.NewEmpty());
  return column;
}

bool Column::HasNulls() const {
  return validity_ != nullptr && std::memchr(validity_, 0, size_) != nullptr;
}

size_t Column::VariableBytes(size_t begin, size_t end) const {
  if (!varies_) return 0;
  if (kind_ == Kind::kBytes) return offsets_[end] - offsets_[begin];
  if (kind_ == Kind::kList) {
    return (offsets_[end] - offsets_[begin]) * children_[0].fixed_bytes_ +
           children_[0].VariableBytes(offsets_[begin], offsets_[end]);
  }
  size_t bytes = 0;
  for (const Column& field : children_) bytes += field.VariableBytes(begin, end);
  return bytes;
}

size_t Column::VariableBytes(RowIndexes rows) const {
  size_t bytes = 0;
  if (kind_ == Kind::kBytes) {
    for (const size_t row : rows) bytes += offsets_[row + 1] - offsets_[row];
  } else if (varies_) {
    for (const size_t row : rows) bytes += VariableBytes(row, row + 1);
  }
  return bytes;
}

void Column::Clear() {
  size_ = 0;
  validity_ = nullptr;
  offsets_ = &kNoOffsets;
  own_validity_.Clear();
  own_data_.Clear();
  own_offsets_.Clear();
  data_ = own_data_.data();
  for (Column& child : children_) child.Clear();
}

void Column::View(const Column& from, size_t begin, size_t end) {
  size_ = end - begin;
  validity_ = from.validity_ == nullptr ? nullptr : from.validity_ + begin;
  data_ = from.data_ + begin * width_;
  if (kind_ == Kind::kStruct) {
    for (size_t i = 0; i < children_.size(); ++i) children_[i].View(from.children_[i], begin, end);
  } else if (width_ == 0) {
    offsets_ = from.offsets_ + begin;
    if (kind_ == Kind::kList) children_[0].View(from.children_[0]);
  }
}

uint8_t* Column::GrowValidity(size_t count, bool needed) {
  if (validity_ == nullptr && !needed) return nullptr;
  own_validity_.Reserve(1);  // So that it has an address.
  own_validity_.Resize(size_ + count);
  auto* flags = reinterpret_cast<uint8_t*>(own_validity_.data());
  if (validity_ == nullptr) std::memset(flags, 1, size_);
  validity_ = flags;
  return flags + size_;
}

// There is room after the bytes for the overshoot of a CopyShort().
char* Column::GrowData(size_t bytes) {
  char* end = own_data_.Reserve(bytes + kShortBytes);
  own_data_.ExtendTo(end + bytes);
  data_ = own_data_.data();
  return end;
}

// The offset before the returned ones is set.
uint64_t* Column::GrowOffsets(size_t count) {
  own_offsets_.Resize((size_ + count + 1) * sizeof(uint64_t));
  auto* offsets = reinterpret_cast<uint64_t*>(own_offsets_.data());
  offsets[0] = 0;
  offsets_ = offsets;
  return offsets + size_ + 1;
}

void Column::MarkValid(size_t count) {
  if (uint8_t* flags = GrowValidity(count, false)) std::memset(flags, 1, count);
}

uint8_t* Column::MutableValidity() { return GrowValidity(0, true) - size_; }

void Column::Append(const Column& from, size_t begin, size_t end) {
  const size_t count = end - begin;
  if (count == 0) return;
  if (from.validity_ != nullptr && std::memchr(from.validity_ + begin, 0, count) != nullptr) {
    std::memcpy(GrowValidity(count, true), from.validity_ + begin, count);
  } else {
    MarkValid(count);
  }
  if (width_ > 0) {
    std::memcpy(GrowData(count * width_), from.data_ + begin * width_, count * width_);
  } else if (kind_ == Kind::kStruct) {
    for (size_t i = 0; i < children_.size(); ++i) {
      children_[i].Append(from.children_[i], begin, end);
    }
  } else {
    const uint64_t* __restrict source = from.offsets_ + begin;
    uint64_t* __restrict offsets = GrowOffsets(count);
    const uint64_t shift = offsets[-1] - source[0];
    for (size_t i = 0; i < count; ++i) offsets[i] = source[i + 1] + shift;
    if (kind_ == Kind::kList) {
      children_[0].Append(from.children_[0], source[0], source[count]);
    } else {
      std::copy(from.data_ + source[0], from.data_ + source[count],
                GrowData(source[count] - source[0]));
    }
  }
  size_ += count;
}

std::vector<RowIndex> Column::ElementsOf(RowIndexes rows) const {
  if (offsets_[size_] >= kNoRow) throw std::length_error("a column's lists have too many elements");
  std::vector<RowIndex> elements;
  for (const size_t row : rows) {
    for (uint64_t at = offsets_[row]; at < offsets_[row + 1]; ++at) elements.push_back(at);
  }
  return elements;
}

void Column::AppendStrings(const Column& from, RowIndexes rows) {
  const uint64_t* const source = from.offsets_;
  const char* const bytes = from.data_;
  char* to = GrowData(offsets_[size_ + rows.size()] - offsets_[size_]);
  for (const size_t row : rows) {
    const std::string_view text(bytes + source[row], source[row + 1] - source[row]);
    if (text.size() <= kShortBytes) {
      CopyShort(text, to);
    } else {
      std::memcpy(to, text.data(), text.size());
    }
    to += text.size();
  }
}

void Column::AppendRows(const Column& from, RowIndexes rows) {
  const size_t count = rows.size();
  if (count == 0) return;
  if (from.validity_ != nullptr) {
    GatherFixed(from.validity_, 1, rows, GrowValidity(count, true));
  } else {
    MarkValid(count);
  }
  if (width_ > 0) {
    GatherFixed(from.data_, width_, rows, GrowData(count * width_));
  } else if (kind_ == Kind::kStruct) {
    for (size_t i = 0; i < children_.size(); ++i) children_[i].AppendRows(from.children_[i], rows);
  } else {
    const uint64_t* const source = from.offsets_;
    uint64_t* offsets = GrowOffsets(count);
    uint64_t end = offsets[-1];
    for (const size_t row : rows) *offsets++ = end += source[row + 1] - source[row];
    if (kind_ == Kind::kList) {
      children_[0].AppendRows(from.children_[0], from.ElementsOf(rows));
    } else {
      AppendStrings(from, rows);
    }
  }
  size_ += count;
}

void Column::AppendRowsOrNulls(const Column& from, RowIndexes rows) {
  while (!rows.empty()) {
    const size_t present = std::ranges::find(rows, kNoRow) - rows.begin();
    AppendRows(from, rows.first(present));
    size_t end = present;
    while (end < rows.size() && rows[end] == kNoRow) ++end;
    AppendNulls(end - present);
    rows.remove_prefix(end);
  }
}

void Column::AppendNulls(size_t count) {
  if (count == 0) return;
  std::memset(GrowValidity(count, true), 0, count);
  if (width_ > 0) {
    std::memset(GrowData(count * width_), 0, count * width_);
  } else if (kind_ == Kind::kStruct) {
    for (Column& field : children_) field.AppendNulls(count);
  } else {
    uint64_t* offsets = GrowOffsets(count);
    std::fill_n(offsets, count, offsets[-1]);
  }
  size_ += count;
}

char* Column::AppendValues(size_t count) {
  MarkValid(count);
  size_ += count;
  return GrowData(count * width_);
}

void Column::AppendBytes(std::string_view bytes) {
  serde::internal::CopyBytes(GrowData(bytes.size()), bytes.data(), bytes.size());
  AppendList(own_data_.size());
}

void Column::AppendList(uint64_t end) {
  MarkValid(1);
  *GrowOffsets(1) = end;
  ++size_;
}

}  // namespace weir
