#pragma once

#include <cstdint>
#include <memory>

#include "engine/formats/types.h"
#include "parquet/column_reader.h"

namespace weir {

// One column chunk of plain numbers or strings, as Arrow arrays. Parquet's library decodes it. This
// skips that library's builders, which cost more than the decoding and cannot bound a batch's
// bytes. Its calls throw parquet::ParquetException.
class FlatColumn {
 public:
  static constexpr int64_t kMostRows = 8192;

  // Whether it can read `column` as `type`.
  static bool Suits(const parquet::ColumnDescriptor& column, const arrow::DataType& type);
  static std::unique_ptr<FlatColumn> Make(std::shared_ptr<parquet::ColumnReader> reader,
                                          TypeRef type);
  virtual ~FlatColumn() = default;

  // How many of the next `rows` fit in about `bytes`: at least one. REQUIRES: `rows` <= kMostRows.
  virtual int64_t Offer(int64_t rows, int64_t bytes) = 0;
  // The array is valid until the next call. REQUIRES: Offer() has just given at least `rows`.
  virtual std::shared_ptr<arrow::ArrayData> Take(int64_t rows) = 0;
};

}  // namespace weir
