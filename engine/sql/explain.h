#pragma once

// The small tables that tell about a query.

#include <memory>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"
#include "engine/table/table_node.h"

namespace weir {
class Context;
}  // namespace weir

namespace weir::sql {

using Listing = absl::StatusOr<std::shared_ptr<arrow::RecordBatch>>;

// Each column's name and type.
Listing Describe(const arrow::Schema& schema);

// Each stage's operators, with inputs first. `sink` is the label of the last one.
Listing Explain(const TableNode& table, std::string_view sink);

// Calls `run`, and lists the stages that ran meanwhile, with each operator's rows and time.
Listing ExplainAnalyze(Context& context, absl::FunctionRef<absl::Status()> run);

}  // namespace weir::sql
