#include "engine/formats/parquet_columns.h"

#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "arrow/array/data.h"
#include "arrow/buffer.h"
#include "arrow/type.h"
#include "arrow/util/bit_util.h"
#include "engine/storage/short_bytes.h"
#include "parquet/exception.h"
#include "serde/byte_buffer.h"

namespace weir {
namespace {

template <typename Physical>
class TypedColumn : public FlatColumn {
 public:
  TypedColumn(std::shared_ptr<parquet::ColumnReader> reader, TypeRef type)
      : reader_(std::static_pointer_cast<parquet::TypedColumnReader<Physical>>(std::move(reader))),
        type_(std::move(type)) {}

 protected:
  using Value = Physical::c_type;

  // Reads at most `rows`, from one page, into `values_` from `at` on. A null becomes a zero value.
  int64_t Decode(int64_t at, int64_t rows) {
    if (std::ssize(values_) < at + rows) {
      values_.resize(at + rows);
      levels_.resize(at + rows, 1);
    }
    int64_t present = 0;
    Value* const values = values_.data() + at;
    rows = reader_->ReadBatch(rows, levels_.data() + at, nullptr, values, &present);
    if (rows == 0) throw parquet::ParquetException("a column has fewer rows than its footer says");
    has_nulls_ = (at > 0 && has_nulls_) || present < rows;
    for (int64_t row = rows - 1; row >= present; --row) {
      values[row] = levels_[at + row] != 0 && present > 0 ? values[--present] : Value();
    }
    return rows;
  }

  // Of rows [at, at + rows), without their values.
  std::shared_ptr<arrow::ArrayData> NewArray(int64_t at, int64_t rows) const {
    if (!has_nulls_) return arrow::ArrayData::Make(type_, rows, {nullptr}, 0);
    std::vector<uint8_t> valid(arrow::bit_util::BytesForBits(rows));
    for (int64_t row = 0; row < rows; ++row) valid[row / 8] |= (levels_[at + row] & 1) << (row % 8);
    return arrow::ArrayData::Make(type_, rows, {arrow::Buffer::FromVector(std::move(valid))});
  }

  std::vector<Value> values_;

 private:
  const std::shared_ptr<parquet::TypedColumnReader<Physical>> reader_;
  const TypeRef type_;
  std::vector<int16_t> levels_;
  bool has_nulls_ = false;
};

template <typename Physical>
class NumberColumn final : public TypedColumn<Physical> {
 public:
  using TypedColumn<Physical>::TypedColumn;

  int64_t Offer(int64_t rows, int64_t /*bytes*/) override { return rows; }

  std::shared_ptr<arrow::ArrayData> Take(int64_t rows) override {
    for (int64_t done = 0; done < rows;) done += this->Decode(done, rows - done);
    auto array = this->NewArray(0, rows);
    array->buffers.push_back(arrow::Buffer::Wrap(this->values_.data(), rows));
    return array;
  }
};

// Spark's old timestamps: nanoseconds of the day, then the Julian day. Far in the future Spark lets
// both wrap below zero, which only signed arithmetic that wraps back undoes.
class Int96Column final : public TypedColumn<parquet::Int96Type> {
 public:
  using TypedColumn::TypedColumn;

  int64_t Offer(int64_t rows, int64_t /*bytes*/) override { return rows; }

  std::shared_ptr<arrow::ArrayData> Take(int64_t rows) override {
    for (int64_t done = 0; done < rows;) done += Decode(done, rows - done);
    std::vector<uint64_t> micros;
    for (const parquet::Int96& value : std::span(values_).first(rows)) {
      const auto nanos = static_cast<int64_t>((uint64_t{value.value[1]} << 32) | value.value[0]);
      const uint64_t days = static_cast<int32_t>(value.value[2]) - parquet::kJulianToUnixEpochDays;
      micros.push_back((days * parquet::kMicrosecondsPerDay) + (nanos / 1000));
    }
    auto array = NewArray(0, rows);
    array->buffers.push_back(arrow::Buffer::FromVector(std::move(micros)));
    return array;
  }
};

// Its decoded values point into the current page, so it uses them all before it decodes more.
class StringColumn final : public TypedColumn<parquet::ByteArrayType> {
 public:
  using TypedColumn::TypedColumn;

  int64_t Offer(int64_t rows, int64_t bytes) override {
    if (next_ == decoded_) std::tie(next_, decoded_) = std::pair(0, Decode(0, rows));
    rows = std::min(rows, decoded_ - next_);
    offsets_.resize(rows + 1);
    int64_t total = 0;
    for (int64_t row = 0; row < rows; ++row) {
      total += values_[next_ + row].len;
      if (total > bytes && row > 0) return row;
      offsets_[row + 1] = static_cast<int32_t>(total);
    }
    return rows;
  }

  std::shared_ptr<arrow::ArrayData> Take(int64_t rows) override {
    bytes_.Clear();
    char* out = bytes_.Reserve(offsets_[rows] + kShortBytes);
    for (const parquet::ByteArray& value : std::span(values_).subspan(next_, rows)) {
      if (value.len <= kShortBytes) {
        CopyShort(std::string_view(value), out);
      } else {
        std::memcpy(out, value.ptr, value.len);
      }
      out += value.len;
    }
    bytes_.ExtendTo(out);
    auto array = NewArray(std::exchange(next_, next_ + rows), rows);
    array->buffers.push_back(arrow::Buffer::Wrap(offsets_.data(), rows + 1));
    array->buffers.push_back(std::make_shared<arrow::Buffer>(bytes_.view()));
    return array;
  }

 private:
  int64_t next_ = 0;
  int64_t decoded_ = 0;
  std::vector<int32_t> offsets_;
  serde::ByteBuffer bytes_;
};

}  // namespace

bool FlatColumn::Suits(const parquet::ColumnDescriptor& column, const arrow::DataType& type) {
  using enum arrow::Type::type;
  const arrow::Type::type id = type.id();
  if (column.max_repetition_level() > 0 || column.max_definition_level() > 1) return false;
  switch (column.physical_type()) {
    case parquet::Type::INT32:
      return id == INT32 || id == UINT32 || id == DATE32;
    case parquet::Type::INT64:
      return id == INT64 || id == UINT64 || id == TIMESTAMP || id == TIME64;
    case parquet::Type::INT96:
      return id == TIMESTAMP &&
             static_cast<const arrow::TimestampType&>(type).unit() == arrow::TimeUnit::MICRO;
    case parquet::Type::FLOAT:
      return id == FLOAT;
    case parquet::Type::DOUBLE:
      return id == DOUBLE;
    case parquet::Type::BYTE_ARRAY:
      return id == STRING || id == BINARY;
    default:
      return false;
  }
}

std::unique_ptr<FlatColumn> FlatColumn::Make(std::shared_ptr<parquet::ColumnReader> reader,
                                             TypeRef type) {
  switch (reader->type()) {
    case parquet::Type::INT32:
      return std::make_unique<NumberColumn<parquet::Int32Type>>(std::move(reader), std::move(type));
    case parquet::Type::INT64:
      return std::make_unique<NumberColumn<parquet::Int64Type>>(std::move(reader), std::move(type));
    case parquet::Type::INT96:
      return std::make_unique<Int96Column>(std::move(reader), std::move(type));
    case parquet::Type::FLOAT:
      return std::make_unique<NumberColumn<parquet::FloatType>>(std::move(reader), std::move(type));
    case parquet::Type::DOUBLE:
      return std::make_unique<NumberColumn<parquet::DoubleType>>(std::move(reader),
                                                                 std::move(type));
    default:
      return std::make_unique<StringColumn>(std::move(reader), std::move(type));
  }
}

}  // namespace weir
