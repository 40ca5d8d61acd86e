#pragma once

// All that a step's calls make, of whatever schemas, is kept as one table of pieces.

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"
#include "engine/table/table_batch.h"
#include "engine/table/table_node.h"

namespace weir::python {

struct Piece {
  static SchemaRef Schema();
  static Piece At(const TableBatch& pieces, size_t row);

  // That of a message in call.h, or "called" after each call, or "error" with its text as data.
  std::string_view verb;
  std::string_view output;
  std::string_view detail;  // For rows, their schema.
  std::string_view filled;  // For rows, as FilledColumns() gives it.
  std::string_view data;    // For rows, blocks.
};

class PieceWriter {
 public:
  absl::Status Write(const Piece& piece, BatchSink emit);
  // `rows` have canonical types.
  absl::Status WriteRows(std::string_view output, const arrow::RecordBatch& rows, BatchSink emit);

 private:
  TableBatch out_{Piece::Schema()};
  serde::ByteBuffer blocks_;
};

// Stores the pieces that one task makes, in order, over as many partitions as their size warrants.
TableNode Spread(const TableNode& pieces);
// Leaves out the data of rows, and repeats of their schemas.
TableNode Summarize(std::string label, const TableNode& pieces);
// The rows of one output, with their common `schema`.
TableNode Unpack(std::string label, const TableNode& pieces, const std::string& output,
                 const SchemaRef& schema);

}  // namespace weir::python
