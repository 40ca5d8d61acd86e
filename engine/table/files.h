#pragma once

// The operators that read and write tables as files. Labels are as in operators.h.

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/source.h"
#include "engine/formats/table_output.h"
#include "engine/table/table_node.h"

namespace weir {

class Context;

// Yields `columns` of the source.
TableNode Scan(std::string label, std::shared_ptr<const TableSource> source,
               const std::vector<int>& columns, const std::vector<ScanHint>& hints);

// Runs a job whose output appears whole or not at all. Returns the number of rows.
absl::StatusOr<int64_t> Write(Context& context, const TableNode& input,
                              const WriteRequest& request);

}  // namespace weir
