#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/sql/result_printer.h"
#include "engine/table/files.h"

namespace weir::sql {

// "replace", "append" or "replace-partitions".
absl::StatusOr<WriteMode> ParseWriteMode(std::string_view text);

// Runs a script's statements in turn, up to the first that fails. With an `output`, the last must
// be a query, and its rows go there.
absl::Status RunScript(Context& context, std::string text, ResultPrinter& printer,
                       const std::optional<WriteRequest>& output);

}  // namespace weir::sql
