#pragma once

#include "absl/status/status.h"
#include "engine/sql/result_printer.h"
#include "engine/table/table_node.h"

namespace weir {
class Context;
}  // namespace weir

namespace weir::sql {

// Runs a job that keeps its rows in the executors' scratch files, and then brings them to `printer`
// a page at a time. So a result may have any size, and a query that fails prints nothing.
absl::Status Spool(Context& context, const TableNode& table, ResultPrinter& printer);

}  // namespace weir::sql
