// Columns to and from Arrow's arrays.

#include <algorithm>
#include <cstring>
#include <limits>
#include <new>
#include <stdexcept>

#include "arrow/array/data.h"
#include "engine/table/column.h"

namespace weir {
namespace {

using serde::internal::Load;
using serde::internal::Store;
using BufferRef = std::shared_ptr<arrow::Buffer>;

Column::Kind KindOf(const arrow::DataType& type) {
  using enum arrow::Type::type;
  switch (type.id()) {
    case INT8:
    case INT16:
    case INT32:
    case INT64:
    case DECIMAL128:
    case DATE32:
    case TIME64:
    case TIMESTAMP:
      return Column::Kind::kSigned;
    case NA:
    case BOOL:
    case UINT8:
    case UINT16:
    case UINT32:
    case UINT64:
      return Column::Kind::kUnsigned;
    case FLOAT:
    case DOUBLE:
      return Column::Kind::kFloat;
    case INTERVAL_MONTH_DAY_NANO:
      return Column::Kind::kInterval;
    case STRING:
    case BINARY:
      return Column::Kind::kBytes;
    case LIST:
    case MAP:
      return Column::Kind::kList;
    case STRUCT:
      return Column::Kind::kStruct;
    default:
      if (type.id() == FIXED_SIZE_BINARY && type.byte_width() % 8 == 0) {
        return Column::Kind::kOpaque;
      }
      throw std::invalid_argument("a table cannot hold the type " + type.ToString());
  }
}

void UnpackBits(const uint8_t* bits, size_t first, size_t count, uint8_t* bytes) {
  const auto one = [&](size_t i) { bytes[i] = bits[(first + i) / 8] >> (first + i) % 8 & 1; };
  size_t i = 0;
  for (; i < count && (first + i) % 8 != 0; ++i) one(i);
  for (; i + 8 <= count; i += 8) {
    const uint64_t spread = bits[(first + i) / 8] * 0x0101010101010101U & 0x8040201008040201;
    Store(bytes + i, (spread + 0x7f7f7f7f7f7f7f7f) >> 7 & 0x0101010101010101);
  }
  for (; i < count; ++i) one(i);
}

BufferRef Allocate(size_t bytes) {
  auto buffer = arrow::AllocateBuffer(static_cast<int64_t>(bytes));
  if (!buffer.ok()) throw std::bad_alloc();
  return *std::move(buffer);
}

BufferRef PackBits(const void* from, size_t count) {
  const auto* bytes = static_cast<const uint8_t*>(from);
  BufferRef buffer = Allocate(count / 8 + 1);
  uint8_t* bits = buffer->mutable_data();
  for (size_t i = 0; i < count / 8; ++i) {
    bits[i] = Load<uint64_t>(bytes + 8 * i) * 0x0102040810204080 >> 56;
  }
  bits[count / 8] = 0;
  for (size_t i = count / 8 * 8; i < count; ++i) bits[count / 8] |= bytes[i] << i % 8;
  return buffer;
}

BufferRef Share(const char* data, size_t size, bool copy) {
  if (!copy && size > 0) return std::make_shared<arrow::Buffer>(std::string_view(data, size));
  BufferRef buffer = Allocate(size);
  std::copy_n(data, size, buffer->mutable_data_as<char>());
  return buffer;
}

template <typename T>
void ZeroNulls(const uint8_t* __restrict validity, size_t count, const char* __restrict from,
               char* __restrict to) {
  for (size_t i = 0; i < count; ++i) {
    Store<T>(to + i * sizeof(T), Load<T>(from + i * sizeof(T)) & -static_cast<T>(validity[i]));
  }
}

}  // namespace

Column::Column(const arrow::DataType& type) : kind_(KindOf(type)) {
  for (const auto& field : type.fields()) children_.emplace_back(*field->type());
  if (kind_ == Kind::kStruct) {
    fixed_bytes_ = 1;
    for (const Column& field : children_) {
      fixed_bytes_ += field.fixed_bytes_;
      varies_ |= field.varies_;
    }
  } else if (kind_ == Kind::kBytes || kind_ == Kind::kList) {
    fixed_bytes_ = sizeof(uint64_t);
    varies_ = true;
  } else {
    fixed_bytes_ = width_ = std::max(type.byte_width(), 1);
  }
}

void Column::View(const arrow::ArrayData& from, size_t begin, size_t end) {
  Clear();
  const size_t count = end - begin;
  if (count == 0 || from.type->id() == arrow::Type::NA) return AppendNulls(count);
  const size_t first = from.offset + begin;
  if (from.MayHaveNulls()) {
    UnpackBits(from.buffers[0]->data(), first, count, GrowValidity(count, true));
    if (std::memchr(validity_, 0, count) == nullptr) validity_ = nullptr;
  }
  if (from.type->id() == arrow::Type::BOOL) {
    UnpackBits(from.buffers[1]->data(), first, count, reinterpret_cast<uint8_t*>(GrowData(count)));
  } else if (width_ > 0) {
    data_ = from.buffers[1]->data_as<char>() + first * width_;
  } else if (kind_ == Kind::kStruct) {
    for (size_t i = 0; i < children_.size(); ++i) {
      children_[i].View(*from.child_data[i], first, first + count);
    }
  } else {
    const int32_t* source = from.buffers[1]->data_as<int32_t>() + first;
    const int32_t start = source[0];
    uint64_t* offsets = GrowOffsets(count);
    for (size_t i = 0; i < count; ++i) offsets[i] = static_cast<uint32_t>(source[i + 1] - start);
    if (kind_ == Kind::kList) {
      children_[0].View(*from.child_data[0], start, source[count]);
    } else if (from.buffers[2] != nullptr) {
      data_ = from.buffers[2]->data_as<char>() + start;
    }
  }
  size_ = count;
  if (validity_ != nullptr) BlankNulls();
}

// Arrow lets anything lie under a null.
void Column::BlankNulls() {
  if ((width_ == 4 || width_ == 8) && own_data_.empty()) {
    const char* from = data_;
    (width_ == 4 ? ZeroNulls<uint32_t> : ZeroNulls<uint64_t>)(validity_, size_, from,
                                                              GrowData(size_ * width_));
    return;
  }
  if (width_ > 0) {
    if (own_data_.empty()) {
      const char* from = data_;
      std::memcpy(GrowData(size_ * width_), from, size_ * width_);
    }
    for (size_t row = 0; row < size_; ++row) {
      if (validity_[row] == 0) std::memset(MutableData() + row * width_, 0, width_);
    }
    return;
  }
  if (kind_ != Kind::kStruct) {
    uint64_t hidden = 0;
    for (size_t row = 0; row < size_; ++row) {
      hidden |= (offsets_[row + 1] - offsets_[row]) * (validity_[row] ^ 1);
    }
    if (hidden == 0) return;
  }
  std::vector<RowIndex> rows(size_);
  for (size_t row = 0; row < size_; ++row) rows[row] = validity_[row] == 0 ? kNoRow : row;
  Column blanked = NewEmpty();
  blanked.AppendRowsOrNulls(*this, rows);
  *this = std::move(blanked);
}

std::shared_ptr<arrow::ArrayData> Column::ToArrow(const std::shared_ptr<arrow::DataType>& type,
                                                  size_t begin, size_t end, bool copy) const {
  const size_t count = end - begin;
  const auto length = static_cast<int64_t>(count);
  if (type->id() == arrow::Type::NA) return arrow::ArrayData::Make(type, length, {nullptr}, length);
  const int64_t nulls =
      validity_ == nullptr ? 0 : std::count(validity_ + begin, validity_ + end, 0);
  auto array = std::make_shared<arrow::ArrayData>(type, length, nulls);
  array->buffers.reserve(3);
  array->buffers.push_back(nulls == 0 ? nullptr : PackBits(validity_ + begin, count));
  if (type->id() == arrow::Type::BOOL) {
    array->buffers.push_back(PackBits(data_ + begin, count));
  } else if (width_ > 0) {
    array->buffers.push_back(Share(data_ + begin * width_, count * width_, copy));
  } else if (kind_ == Kind::kStruct) {
    for (int i = 0; i < type->num_fields(); ++i) {
      array->child_data.push_back(children_[i].ToArrow(type->field(i)->type(), begin, end, copy));
    }
  } else {
    const uint64_t* source = offsets_ + begin;
    const uint64_t start = source[0];
    if (source[count] - start > std::numeric_limits<int32_t>::max()) {
      throw std::length_error("a value is larger than 2 GiB, which is the limit");
    }
    array->buffers.push_back(Allocate((count + 1) * sizeof(int32_t)));
    auto* offsets = array->buffers[1]->mutable_data_as<int32_t>();
    for (size_t i = 0; i <= count; ++i) offsets[i] = static_cast<int32_t>(source[i] - start);
    if (kind_ == Kind::kList) {
      array->child_data = {
          children_[0].ToArrow(type->field(0)->type(), start, source[count], copy)};
    } else {
      array->buffers.push_back(Share(data_ + start, source[count] - start, copy));
    }
  }
  return array;
}

}  // namespace weir
