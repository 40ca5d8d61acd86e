#pragma once

// The operators that read and write tables as files. Labels are as in operators.h.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/source.h"
#include "engine/table/table_node.h"

namespace weir {

class Context;

// A test that the plan applies later anyway, by which a scan may skip files and row groups.
struct ScanHint {
  enum class Test : uint8_t { kEqual, kNotEqual, kLess, kAtMost, kGreater, kAtLeast };

  int column;  // Of the source.
  Test test;
  std::shared_ptr<arrow::Scalar> value;  // Of the column's type, and not null.
};

// Yields `columns` of the source.
TableNode Scan(std::string label, std::shared_ptr<const TableSource> source,
               const std::vector<int>& columns, const std::vector<ScanHint>& hints);

enum class WriteMode : uint8_t { kReplace, kAppend, kReplacePartitions };

struct WriteRequest {
  std::string path;    // One file, or a folder of parts if it ends in a slash.
  std::string format;  // Empty takes it from the extension, and Parquet for a folder.
  FormatOptions options;
  std::vector<std::string> partition_by;  // Columns that become Hive-style folders.
  WriteMode mode = WriteMode::kReplace;
};

// Runs a job whose output appears whole or not at all. Returns the number of rows.
absl::StatusOr<int64_t> Write(Context& context, const TableNode& input, const WriteRequest& request);

}  // namespace weir
