#pragma once

// Tables cross to and from a child as Arrow IPC streams, each with its schema.

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"
#include "engine/formats/types.h"

namespace weir::python {

// A stream in pieces, most of which view the columns themselves.
struct Stream {
  std::vector<std::string_view> pieces;
  std::vector<std::shared_ptr<arrow::Buffer>> owners;
};
absl::StatusOr<Stream> WriteStream(const arrow::Table& rows);

// At least one batch, with canonical types. Fails where a value would change.
absl::StatusOr<arrow::RecordBatchVector> ReadStream(std::shared_ptr<arrow::Buffer> stream);

// For each column, '1' if it holds any value, or else '0'.
std::string FilledColumns(const arrow::RecordBatch& rows);

// Finds one schema for the tables that a step has made for a port. Python gives an empty or
// all-null column any type, so that counts only if no table says more.
class CommonSchema {
 public:
  // The error names the conflict.
  absl::Status Add(const arrow::Schema& schema, std::string_view filled);
  // A column with no value takes its type from `declared`, which may be null. Null if no table had
  // a column, and nothing is declared.
  SchemaRef Finish(const SchemaRef& declared) const;

 private:
  struct Known {
    std::string name;
    TypeRef type;
    bool is_filled;
  };

  std::vector<Known> columns_;
};

// The columns of `rows` in the order and with the types of their common `schema`.
absl::StatusOr<std::shared_ptr<arrow::RecordBatch>> Fit(const arrow::RecordBatch& rows,
                                                        const SchemaRef& schema);

}  // namespace weir::python
