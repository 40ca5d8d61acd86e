#pragma once

#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"
#include "engine/table/column.h"
#include "engine/table/expression/evaluator.h"
#include "engine/table/expression/expression.h"
#include "engine/table/table_batch.h"

namespace weir {

// Lists the columns that `expression` reads in `used`, and returns it renumbered to match.
ExpressionRef OverUsedColumns(const ExpressionRef& expression, std::vector<int>& used);

// Computes an expression over TableBatches. Not thread-safe.
class Formula {
 public:
  // A condition may give false for null. Throws if the expression cannot be evaluated.
  Formula(const ExpressionRef& expression, bool is_condition);

  // `result` is valid until the next call, while `batch` is unchanged. Returns false if several
  // rows would make more than `most_bytes` of strings or lists.
  absl::StatusOr<bool> Compute(const TableBatch& batch, size_t most_bytes, Column& result);

  bool is_column() const { return evaluator_ == nullptr; }

 private:
  std::vector<int> used_;
  std::unique_ptr<Evaluator> evaluator_;  // Null if the expression is a column.
  arrow::ArrayDataVector arguments_;
  std::shared_ptr<arrow::ArrayData> result_;
};

}  // namespace weir
