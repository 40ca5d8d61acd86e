#include "engine/table/table_batch.h"

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/record_batch.h"
#include "arrow/scalar.h"
#include "engine/executor/narrow_operators.h"
#include "engine/executor/output_sinks.h"
#include "serde/reader.h"
#include "serde/status.h"

namespace weir {
namespace {

// Nested fields may be named differently on the two sides of a union, so only the layout counts.
uint64_t Fingerprint(const std::vector<Column>& columns) {
  uint64_t hash = columns.size();
  for (const Column& column : columns) {
    hash = (hash * 0x9e3779b97f4a7c15 + std::to_underlying(column.kind())) * 257 + column.width() +
           Fingerprint(column.children());
  }
  return hash;
}

// A block's header allows only so many rows for each byte, and a constant column takes few.
size_t FillerBytes(size_t rows) { return rows / serde::kGroupRows + 1; }

std::unique_ptr<Operator> NewTableReader(OperatorSetup& setup) {
  return NewStageReader(setup, std::make_unique<TableBatch>(DecodeSchema(setup.spec.parameters)));
}

}  // namespace

TableBatch::TableBatch(SchemaRef schema) : schema_(std::move(schema)) {
  columns_.reserve(schema_->num_fields());
  for (const auto& field : schema_->fields()) {
    row_size_ += columns_.emplace_back(*field->type()).fixed_bytes();
  }
  row_size_ = std::max<size_t>(row_size_, 1);
  fingerprint_ = Fingerprint(columns_);
}

absl::Status TableBatch::Emit(const arrow::ArrayDataVector& columns, int64_t rows, BatchSink sink) {
  for (size_t begin = 0; std::cmp_less(begin, rows); begin += kBatchRows) {
    size_ = std::min<size_t>(kBatchRows, rows - begin);
    for (size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].View(*columns[i], begin, begin + size_);
    }
    WEIR_RETURN_IF_ERROR(EmitInParts(sink));
  }
  return absl::OkStatus();
}

absl::Status TableBatch::Emit(const arrow::RecordBatch& rows, BatchSink sink) {
  return Emit(rows.column_data(), rows.num_rows(), sink);
}

void TableBatch::View(const TableBatch& from, size_t begin, size_t end) {
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].View(from.columns_[i], begin, end);
  size_ = end - begin;
}

absl::Status TableBatch::EmitInParts(BatchSink sink) {
  if (size_ <= kBatchRows && Measure(0, size_) <= kBatchBytes) return sink(*this);
  if (part_ == nullptr) part_ = std::make_unique<TableBatch>(schema_);
  for (size_t begin = 0, end = 0; begin < size_; begin = end) {
    end += RowsThatFit(size_ - begin, [&](size_t count) { return Measure(begin, begin + count); });
    part_->View(*this, begin, end);
    WEIR_RETURN_IF_ERROR(sink(*part_));
  }
  return absl::OkStatus();
}

std::shared_ptr<arrow::ArrayData> TableBatch::ToArrow(size_t column) const {
  return columns_[column].ToArrow(schema_->field(column)->type(), 0, size_, false);
}

std::shared_ptr<arrow::RecordBatch> TableBatch::ToArrow(const SchemaRef& schema) const {
  return Export(schema, false);
}

std::shared_ptr<arrow::RecordBatch> TableBatch::CopyToArrow(const SchemaRef& schema) const {
  return Export(schema, true);
}

std::shared_ptr<arrow::RecordBatch> TableBatch::Export(const SchemaRef& schema, bool copy) const {
  arrow::ArrayDataVector arrays;
  for (size_t i = 0; i < columns_.size(); ++i) {
    arrays.push_back(columns_[i].ToArrow(schema->field(i)->type(), 0, size_, copy));
  }
  return arrow::RecordBatch::Make(schema, size_, std::move(arrays));
}

size_t TableBatch::Measure(size_t begin, size_t end) const {
  size_t bytes = (end - begin) * row_size_;
  for (const Column& column : columns_) bytes += column.VariableBytes(begin, end);
  return bytes;
}

std::unique_ptr<Batch> TableBatch::NewEmpty() const {
  return std::make_unique<TableBatch>(schema_);
}

void TableBatch::Clear() {
  for (Column& column : columns_) column.Clear();
  size_ = kept_bytes_ = 0;
}

void TableBatch::Release() {
  for (Column& column : columns_) column.Release();
  size_ = kept_bytes_ = 0;
}

void TableBatch::Keep(Batch& from, size_t begin, size_t end) {
  const TableBatch& source = From(from);
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].Append(source.columns_[i], begin, end);
  size_ += end - begin;
  kept_bytes_ += source.Measure(begin, end);
}

size_t TableBatch::Gather(Batch& from, RowIndexes rows) {
  Clear();
  if (rows.empty()) return 0;
  const std::vector<Column>& source = From(from).columns_;
  size_ = RowsThatFit(rows.size(), [&](size_t count) {
    size_t bytes = count * row_size_;
    for (const Column& column : source) bytes += column.VariableBytes(rows.first(count));
    return bytes;
  });
  for (size_t i = 0; i < columns_.size(); ++i) columns_[i].AppendRows(source[i], rows.first(size_));
  return size_;
}

void TableBatch::Encode(serde::CodecOptions codec, serde::ByteBuffer& out) const {
  if (size_ <= kBatchRows) return Encode(FirstRows(size_), codec, out);
  std::vector<RowIndex> rows(size_);
  std::ranges::iota(rows, 0);
  Encode(rows, codec, out);
}

// block := header filler:0... column..., each column as in column_codec.cc
void TableBatch::Encode(RowIndexes rows, serde::CodecOptions /*codec*/,
                        serde::ByteBuffer& out) const {
  const size_t start = out.size();
  serde::internal::BeginBlock({.rows = rows.size(), .fingerprint = fingerprint_}, out);
  for (size_t i = FillerBytes(rows.size()); i > 0; --i) out.AppendByte(0);
  if (!rows.empty()) {
    for (const Column& column : columns_) column.Encode(rows, out);
  }
  serde::internal::Store(out.Reserve(8), uint64_t{0});
  const size_t size = serde::internal::RoundUpTo8(out.size() - start);
  out.Resize(start + size);
  if (size >= serde::kMaxBlockBytes) {
    out.Resize(start);
    throw std::length_error("a row is larger than 2 GiB, which is the limit");
  }
  serde::internal::EndBlock(out.data() + start, size);
}

absl::Status TableBatch::Decode(absl::Span<const serde::Block> blocks,
                                serde::CodecOptions /*codec*/) {
  Clear();
  for (const serde::Block& block : blocks) WEIR_RETURN_IF_ERROR(AppendBlock(block));
  return absl::OkStatus();
}

absl::Status TableBatch::AppendBlock(const serde::Block& block) {
  if (block.fingerprint != fingerprint_) {
    return absl::FailedPreconditionError("a block holds a table with other columns");
  }
  try {
    serde::internal::Reader reader(block.bytes, block.header_size);
    reader.Take(FillerBytes(block.rows));
    for (Column& column : columns_) column.Decode(reader, block.rows);
    reader.Finish();
  } catch (const serde::internal::DamagedBlock& damage) {
    Clear();
    return absl::DataLossError(absl::StrCat("a table's block is damaged: ", damage.what()));
  }
  size_ += block.rows;
  return absl::OkStatus();
}

std::string TableBatch::Describe(size_t row) const {
  std::string text = "(";
  for (size_t i = 0; i < columns_.size(); ++i) {
    absl::StrAppend(&text, i == 0 ? "" : ", ", DescribeValue(i, row));
  }
  return text + ")";
}

std::string TableBatch::DescribeValue(size_t column, size_t row) const {
  const auto value = arrow::MakeArray(columns_[column].ToArrow(schema_->field(column)->type(), row,
                                                               row + 1, false))
                         ->GetScalar(0);
  return value.ok() ? (*value)->ToString() : "?";
}

size_t RowsThatFit(size_t count, absl::FunctionRef<size_t(size_t)> bytes_of_first) {
  count = std::min(count, kBatchRows);
  while (count > 1) {
    const size_t bytes = bytes_of_first(count);
    if (bytes <= kBatchBytes) break;
    // A little less than in proportion, so that the next try is usually the last.
    count = std::max<size_t>(count * (kBatchBytes - kBatchBytes / 8) / bytes, 1);
  }
  return count;
}

RecordType TableType(const arrow::Schema& schema) {
  return {.reader = kFactoryId<NewTableReader>,
          .writer = kFactoryId<NewCacheWriter>,
          .parameters = EncodeSchema(schema)};
}

}  // namespace weir
