#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "arrow/type_fwd.h"
#include "engine/formats/types.h"
#include "engine/plan/node.h"
#include "engine/storage/batch.h"
#include "engine/table/column.h"

namespace weir {

// Rows of a table, column by column. Keep() and Gather() copy, and leave their source as it was.
class TableBatch final : public Batch {
 public:
  // Only the types of `schema` matter. They must be canonical: see formats/types.h.
  explicit TableBatch(SchemaRef schema);

  // REQUIRES: `batch` came from a TableNode.
  static TableBatch& From(Batch& batch) { return static_cast<TableBatch&>(batch); }
  static const TableBatch& From(const Batch& batch) {
    return static_cast<const TableBatch&>(batch);
  }

  // Passes any number of rows to `sink` as ordinary batches, by way of this one. The columns have
  // this batch's types, and may be slices.
  absl::Status Emit(const arrow::ArrayDataVector& columns, int64_t rows, BatchSink sink);
  absl::Status Emit(const arrow::RecordBatch& rows, BatchSink sink);

  // These view the batch, and are valid while it is unchanged. `schema` gives the names.
  std::shared_ptr<arrow::ArrayData> ToArrow(size_t column) const;
  std::shared_ptr<arrow::RecordBatch> ToArrow(const SchemaRef& schema) const;
  // This owns its memory. To make a large one, Keep() many batches first.
  std::shared_ptr<arrow::RecordBatch> CopyToArrow(const SchemaRef& schema) const;

  const std::vector<Column>& columns() const { return columns_; }
  const Column& column(size_t index) const { return columns_[index]; }
  // After changing the columns, say how many rows they all have.
  Column& column(size_t index) { return columns_[index]; }
  void SetSize(size_t rows) { size_ = rows; }

  // Replaces the rows with a view of some of `from`.
  void View(const TableBatch& from, size_t begin, size_t end);
  // Passes this batch's rows, however many and large, to `sink` as ordinary batches.
  absl::Status EmitInParts(BatchSink sink);

  size_t row_size() const override { return row_size_; }
  size_t MeasureRows(size_t count) const override { return Measure(0, count); }
  std::unique_ptr<Batch> NewEmpty() const override;
  void Clear() override;
  void Release() override;
  using Batch::Keep;
  void Keep(Batch& from, size_t begin, size_t end) override;
  size_t Gather(Batch& from, RowIndexes rows) override;
  void Encode(serde::CodecOptions codec, serde::ByteBuffer& out) const override;
  void Encode(RowIndexes rows, serde::CodecOptions codec, serde::ByteBuffer& out) const override;
  absl::Status Decode(absl::Span<const serde::Block> blocks, serde::CodecOptions codec) override;
  std::string Describe(size_t row) const override;
  std::string DescribeValue(size_t column, size_t row) const;

 private:
  absl::Status AppendBlock(const serde::Block& block);
  size_t Measure(size_t begin, size_t end) const;
  std::shared_ptr<arrow::RecordBatch> Export(const SchemaRef& schema, bool copy) const;

  const SchemaRef schema_;
  std::vector<Column> columns_;
  size_t row_size_ = 0;
  uint64_t fingerprint_ = 0;
  std::unique_ptr<TableBatch> part_;
};

// How many of `count` rows make an ordinary batch, given the memory of the first so many.
// REQUIRES: count > 0.
size_t RowsThatFit(size_t count, absl::FunctionRef<size_t(size_t)> bytes_of_first);

// The `type` of a Node whose batches are TableBatches.
RecordType TableType(const arrow::Schema& schema);

}  // namespace weir
