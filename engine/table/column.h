#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "arrow/type_fwd.h"
#include "engine/storage/batch.h"
#include "serde/byte_buffer.h"
#include "serde/bytes.h"

namespace weir {
namespace serde::internal {
class Reader;
}  // namespace serde::internal

using Int128 = __int128;

// Values of one type, known only by their physical layout. It owns them, in buffers that it reuses,
// or views those of something else. Not thread-safe.
//
// Values and the bytes of strings lie as in Arrow, and cross over with no copy. Unlike in Arrow, a
// boolean or a validity flag is a byte, so that rows move with no bit work; offsets have 64 bits;
// and a null's slot is zero, empty or (in a struct's fields) null, so that equal values are equal
// bytes.
class Column {
 public:
  // The first five have a fixed width. kOpaque is a multiple of eight bytes with no order.
  enum class Kind : uint8_t {
    kSigned,
    kUnsigned,
    kFloat,
    kInterval,
    kOpaque,
    kBytes,
    kList,
    kStruct
  };
  // In place of a row's number, stands for a null.
  static constexpr RowIndex kNoRow = 0xffffffff;

  // Throws if the type is neither canonical (see formats/types.h) nor a fixed-size binary.
  explicit Column(const arrow::DataType& type);
  Column NewEmpty() const;

  Kind kind() const { return kind_; }
  size_t width() const { return width_; }  // Zero unless it is fixed.
  size_t size() const { return size_; }

  // A byte for each row, zero for a null. Null itself if no row has been null.
  const uint8_t* validity() const { return validity_; }
  bool IsNull(size_t row) const { return validity_ != nullptr && validity_[row] == 0; }
  bool HasNulls() const;

  // Fixed-width values, at any alignment, or the bytes that offsets() point into.
  const char* data() const { return data_; }
  template <typename T>
  T Value(size_t row) const {
    return serde::internal::Load<T>(data_ + row * sizeof(T));
  }
  // size() + 1 positions in data(), or in a list's child.
  const uint64_t* offsets() const { return offsets_; }
  std::string_view Bytes(size_t row) const {
    return {data_ + offsets_[row], offsets_[row + 1] - offsets_[row]};
  }
  const std::vector<Column>& children() const { return children_; }

  // The memory of rows is `fixed_bytes()` each, plus that of their strings and lists.
  size_t fixed_bytes() const { return fixed_bytes_; }
  size_t VariableBytes(size_t begin, size_t end) const;
  size_t VariableBytes(RowIndexes rows) const;
  size_t bytes() const { return size_ * fixed_bytes_ + VariableBytes(0, size_); }

  void Clear();
  void Release() { *this = NewEmpty(); }

  // Each replaces the rows with a view, valid while its source is unchanged.
  void View(const Column& from, size_t begin, size_t end);
  void View(const Column& from) { View(from, 0, from.size()); }
  void View(const arrow::ArrayData& from, size_t begin, size_t end);

  // REQUIRES, from here to MutableValidity(): this is no view, and `from` is another column.
  void Append(const Column& from, size_t begin, size_t end);
  void AppendRows(const Column& from, RowIndexes rows);
  // `rows` may include kNoRow.
  void AppendRowsOrNulls(const Column& from, RowIndexes rows);
  void AppendNulls(size_t count);
  void Decode(serde::internal::Reader& block, size_t count);
  // Adds fixed-width values, or structs, for the caller to fill in.
  char* AppendValues(size_t count);
  void AppendBytes(std::string_view bytes);
  // Ends a list at position `end` of the child, which the caller fills.
  void AppendList(uint64_t end);
  Column& MutableChild(size_t index) { return children_[index]; }
  char* MutableData() { return own_data_.data(); }
  uint8_t* MutableValidity();

  // Appends `rows` to a block. REQUIRES: there is at least one.
  void Encode(RowIndexes rows, serde::ByteBuffer& out) const;

  // Rows [begin, end) as `type`. The result views this column, unless `copy`. Throws if the strings
  // pass Arrow's limit of 2 GiB.
  std::shared_ptr<arrow::ArrayData> ToArrow(const std::shared_ptr<arrow::DataType>& type,
                                            size_t begin, size_t end, bool copy) const;

 private:
  static constexpr uint64_t kNoOffsets = 0;

  Column() = default;
  // Each makes room for `count` more rows. The first returns null if no flags are kept or needed.
  uint8_t* GrowValidity(size_t count, bool needed);
  char* GrowData(size_t bytes);
  uint64_t* GrowOffsets(size_t count);
  void MarkValid(size_t count);

  void AppendStrings(const Column& from, RowIndexes rows);
  std::vector<RowIndex> ElementsOf(RowIndexes rows) const;
  void BlankNulls();

  Kind kind_ = Kind::kStruct;
  bool varies_ = false;
  size_t width_ = 0;
  size_t fixed_bytes_ = 0;
  size_t size_ = 0;
  const uint8_t* validity_ = nullptr;
  const char* data_ = nullptr;
  const uint64_t* offsets_ = &kNoOffsets;
  std::vector<Column> children_;
  serde::ByteBuffer own_validity_;
  serde::ByteBuffer own_data_;
  serde::ByteBuffer own_offsets_;
};

// Calls `fn.operator()<T>()` with the C++ type of a signed, unsigned or floating-point column.
template <typename Fn>
decltype(auto) WithNumberType(const Column& column, Fn fn) {
  const bool is_signed = column.kind() == Column::Kind::kSigned;
  const bool is_float = column.kind() == Column::Kind::kFloat;
  switch (column.width()) {
    case 1:
      return is_signed ? fn.template operator()<int8_t>() : fn.template operator()<uint8_t>();
    case 2:
      return is_signed ? fn.template operator()<int16_t>() : fn.template operator()<uint16_t>();
    case 4:
      if (is_float) return fn.template operator()<float>();
      return is_signed ? fn.template operator()<int32_t>() : fn.template operator()<uint32_t>();
    case 8:
      if (is_float) return fn.template operator()<double>();
      return is_signed ? fn.template operator()<int64_t>() : fn.template operator()<uint64_t>();
    default:
      return fn.template operator()<Int128>();
  }
}

}  // namespace weir
