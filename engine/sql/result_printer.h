#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "arrow/io/type_fwd.h"
#include "arrow/type_fwd.h"
#include "engine/formats/types.h"

namespace weir::sql {

// Shows results, one after another.
class ResultPrinter {
 public:
  virtual ~ResultPrinter() = default;

  // Returns how many of the `rows` it wants. It shortens nothing of a listing, such as a plan.
  virtual absl::StatusOr<int64_t> Begin(const SchemaRef& schema, int64_t rows, bool listing) = 0;
  virtual absl::Status Add(const arrow::RecordBatch& rows) = 0;
  virtual absl::Status End() = 0;
};

// Writes each result as a file of that format would hold it.
std::unique_ptr<ResultPrinter> NewFormatPrinter(std::string format,
                                                std::shared_ptr<arrow::io::OutputStream> out);

struct TableShape {
  int64_t rows;  // The most that are shown.
  size_t width;  // In a terminal's cells, or 0 for no limit.
};
std::unique_ptr<ResultPrinter> NewAlignedPrinter(TableShape shape,
                                                 std::shared_ptr<arrow::io::OutputStream> out);

}  // namespace weir::sql
