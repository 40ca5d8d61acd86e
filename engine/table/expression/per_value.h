#pragma once

// Turns a function of single values into a loop over vectors.

#include <cstdint>
#include <cstring>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

#include "engine/table/expression/values.h"
#include "engine/table/expression/vector.h"
#include "serde/bytes.h"

namespace weir::scalar {

template <class T>
class Reader {
 public:
  explicit Reader(const Vector& vector) : Reader(*vector.data, vector.constant) {}
  explicit Reader(const arrow::ArrayData& data, bool constant = false)
      : values_(data.GetValues<char>(1, data.offset * sizeof(T))),
        step_(constant ? 0 : sizeof(T)) {}
  T operator[](int64_t row) const { return serde::internal::Load<T>(values_ + row * step_); }

 private:
  const char* values_;
  int64_t step_;
};

template <>
class Reader<bool> {
 public:
  explicit Reader(const Vector& vector) : Reader(*vector.data, vector.constant) {}
  explicit Reader(const arrow::ArrayData& data, bool constant = false)
      : bits_(data.GetValues<uint8_t>(1, 0)), offset_(data.offset), mask_(constant ? 0 : -1) {}
  bool operator[](int64_t row) const {
    return arrow::bit_util::GetBit(bits_, offset_ + (row & mask_));
  }

 private:
  const uint8_t* bits_;
  int64_t offset_;
  int64_t mask_;
};

template <>
class Reader<Text> {
 public:
  explicit Reader(const Vector& vector) : Reader(*vector.data, vector.constant) {}
  explicit Reader(const arrow::ArrayData& data, bool constant = false)
      : offsets_(data.GetValues<int32_t>(1)),
        bytes_(data.GetValues<char>(2, 0)),
        mask_(constant ? 0 : -1) {}
  Text operator[](int64_t row) const {
    const int32_t* offset = offsets_ + (row & mask_);
    return {bytes_ + offset[0], static_cast<size_t>(offset[1] - offset[0])};
  }

 private:
  const int32_t* offsets_;
  const char* bytes_;
  int64_t mask_;
};

template <>
class Reader<Blob> : Reader<Text> {
 public:
  explicit Reader(const Vector& vector) : Reader<Text>(vector) {}
  Blob operator[](int64_t row) const { return {Reader<Text>::operator[](row)}; }
};

// Fails if one batch would hold too many bytes in so many items.
void CheckBatchSize(size_t count, size_t item_bytes);

// While one of these lives, CheckBatchSize() on its thread throws Exceeded past `bytes`.
class BatchLimit {
 public:
  struct Exceeded : std::exception {};
  explicit BatchLimit(size_t bytes);
  BatchLimit(const BatchLimit&) = delete;
  ~BatchLimit();
};

// Room for the values or the offsets of an array.
class Slots {
 public:
  Slots(int64_t bytes, bool zeroed);
  Slots(const Slots&) = delete;
  ~Slots();

  template <class T>
  T* as() const {
    return static_cast<T*>(data_);
  }
  const BufferRef& buffer() const { return buffer_; }
  // With these as its values.
  Data Finish(const TypeRef& type, const RowSet& valid) const;

 private:
  BufferRef buffer_;
  void* data_;
};

// Collects the bytes of value after value.
class TextWriter {
 public:
  TextWriter();
  TextWriter(const TextWriter&) = delete;
  ~TextWriter();

  // Returns room for `size` more bytes. Commit() then says where those that were written end.
  char* Reserve(size_t size) {
    if (size > static_cast<size_t>(limit_ - end_)) Grow(size);
    return end_;
  }
  void Commit(char* end) { end_ = end; }
  void Append(Text text) {
    char* const to = Reserve(text.size());
    serde::internal::CopyBytes(to, text.data(), text.size());
    end_ = to + text.size();
  }
  void Append(char c) {
    char* const to = Reserve(1);
    *to = c;
    end_ = to + 1;
  }

  int32_t size() const { return end_ - begin_; }
  Text view() const { return {begin_, end_}; }
  void Truncate(int32_t size) { end_ = begin_ + size; }

  // `offsets` has the end of each valid row, after a zero.
  Data Finish(const TypeRef& type, const RowSet& valid, const BufferRef& offsets);

 private:
  void Grow(size_t more);

  BufferRef buffer_;
  char* begin_ = nullptr;
  char* end_ = nullptr;
  char* limit_ = nullptr;
};

// Collects the elements of list after list of text.
class TextListWriter {
 public:
  void Add(Text element) {
    text_.Append(element);
    EndElement();
  }
  void AddNull() {
    nulls_.push_back(size());
    EndElement();
  }

  int32_t size() const { return ends_.size(); }
  Data Finish(const TypeRef& type, const RowSet& valid, const BufferRef& offsets);

 private:
  void EndElement() {
    if (ends_.size() == ends_.capacity()) CheckBatchSize(ends_.size(), sizeof(int32_t));
    ends_.push_back(text_.size());
  }

  TextWriter text_;
  std::vector<int32_t> ends_;
  std::vector<int32_t> nulls_;
};

// Calls `write(writer, row)` for each of `rows`. The other rows are null.
template <class Writer, class Write>
[[gnu::always_inline]] inline Data WriteRows(const TypeRef& type, const RowSet& rows, Write write) {
  const Slots offsets((rows.batch_rows() + 1) * sizeof(int32_t), true);
  int32_t* const ends = offsets.as<int32_t>() + 1;
  Writer writer;
  rows.ForEach([&](int64_t row) {
    write(writer, row);
    ends[row] = writer.size();
  });
  return writer.Finish(type, rows, offsets.buffer());
}

template <class T>
struct Unwrap {
  using Type = T;
};
template <class T>
struct Unwrap<std::optional<T>> {
  using Type = T;
};

// Holds `compute(row)` for each of `rows`. The other rows are null, as is an empty optional.
template <class Result, class Compute>
// NOLINTNEXTLINE(performance-unnecessary-value-param): an empty optional removes its row.
[[gnu::always_inline]] inline Data MapRows(const TypeRef& type, RowSet rows, Compute compute) {
  using T = Unwrap<Result>::Type;
  const auto value = [&](int64_t row) -> T {
    if constexpr (std::is_same_v<T, Result>) {
      return compute(row);
    } else {
      if (const Result result = compute(row)) return *result;
      rows.Remove(row);
      return {};
    }
  };
  if constexpr (std::is_same_v<T, bool>) {
    return MakeBooleans(rows, rows.Where(value));
  } else if constexpr (std::is_same_v<T, Text>) {
    return WriteRows<TextWriter>(type, rows,
                                 [&](TextWriter& out, int64_t row) { out.Append(value(row)); });
  } else {
    const Slots slots(rows.batch_rows() * sizeof(T), !rows.full());
    T* const values = slots.as<T>();
    rows.ForEach([&](int64_t row) { values[row] = value(row); });
    return slots.Finish(type, rows);
  }
}

// Those of `rows` in which no argument is null.
RowSet AllValid(absl::Span<const Vector> arguments, RowSet rows);

// What a lambda takes and gives. It returns its result, or adds it to a writer that it takes first.
template <class Lambda>
struct Shape : Shape<decltype(&Lambda::operator())> {};
template <class Lambda, class Result, class... Values>
struct Shape<Result (Lambda::*)(Values...) const> : Shape<Result(Values...)> {};
template <class Lambda, class Result, class... Values>
struct Shape<Result (Lambda::*)(Values...)> : Shape<Result(Values...)> {};

template <class Result, class... Values>
struct Shape<Result(Values...)> {
  using Plain = typename Unwrap<Result>::Type(Values...);
  static constexpr size_t kArity = sizeof...(Values);

  template <class Lambda>
  static Data Run(const TypeRef& type, RowSet rows, Lambda& lambda, Reader<Values>... readers) {
    return MapRows<Result>(type, std::move(rows),
                           [&](int64_t row) { return lambda(readers[row]...); });
  }
  template <class Lambda, size_t... kIndex>
  static Data Map(const TypeRef& type, RowSet rows, const Vector* arguments, Lambda& lambda,
                  std::index_sequence<kIndex...>) {
    return Run(type, std::move(rows), lambda, Reader<Values>(arguments[kIndex])...);
  }
};

template <class Writer, class... Values>
struct Shape<void(Writer&, Values...)> {
  using Plain = Writer(Values...);
  static constexpr size_t kArity = sizeof...(Values);

  template <class Lambda, size_t... kIndex>
  static Data Map(const TypeRef& type, const RowSet& rows, const Vector* arguments, Lambda& lambda,
                  std::index_sequence<kIndex...>) {
    return WriteRows<Writer>(type, rows,
                             [&lambda, ... readers = Reader<Values>(arguments[kIndex])](
                                 Writer& out, int64_t row) { lambda(out, readers[row]...); });
  }
};

// Applies `lambda` to those of `rows` in which no argument is null. The other rows are null.
template <class Lambda>
Data MapValues(const TypeRef& type, const RowSet& rows, absl::Span<const Vector> arguments,
               Lambda&& lambda) {
  using Of = Shape<std::remove_cvref_t<Lambda>>;
  return Of::Map(type, AllValid(arguments, rows), arguments.data(), lambda,
                 std::make_index_sequence<Of::kArity>());
}

// Calls `visit` with a zero of the integer type.
template <class Visit>
auto VisitInteger(const arrow::DataType& type, Visit visit) {
  switch (type.id()) {
    case arrow::Type::INT8:
      return visit(int8_t{});
    case arrow::Type::INT16:
      return visit(int16_t{});
    case arrow::Type::INT32:
    case arrow::Type::DATE32:
      return visit(int32_t{});
    case arrow::Type::UINT8:
      return visit(uint8_t{});
    case arrow::Type::UINT16:
      return visit(uint16_t{});
    case arrow::Type::UINT32:
      return visit(uint32_t{});
    case arrow::Type::UINT64:
      return visit(uint64_t{});
    default:
      return visit(int64_t{});
  }
}

// Calls `visit` with a zero that is as wide as the type's values.
template <class Visit>
auto VisitWidth(const arrow::DataType& type, Visit visit) {
  switch (type.byte_width()) {
    case 1:
      return visit(int8_t{});
    case 2:
      return visit(int16_t{});
    case 4:
      return visit(int32_t{});
    case 8:
      return visit(int64_t{});
    default:
      return visit(Int128{});
  }
}

}  // namespace weir::scalar
