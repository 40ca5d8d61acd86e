#pragma once

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/sql/result_printer.h"

namespace weir::cli {

// Gives `print` a printer to standard output. `format` is "table", which shows `max_rows`, or a
// file format. If empty, it is a table for a terminal and CSV for a pipe. A reader that leaves
// early is no failure.
absl::Status PrintResults(std::string format, int max_rows,
                          absl::FunctionRef<absl::Status(sql::ResultPrinter&)> print);

}  // namespace weir::cli
