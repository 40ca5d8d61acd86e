#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"
#include "engine/table/expression/expression.h"

namespace weir {

// Computes one expression for batch after batch. Not thread-safe.
class Evaluator {
 public:
  static absl::StatusOr<std::unique_ptr<Evaluator>> Make(ExpressionRef expression);
  // For a filter or a join, to which null and false are the same, so that it may give either. A row
  // for which one term of an `and` is null then raises no error in the later terms.
  static absl::StatusOr<std::unique_ptr<Evaluator>> MakeCondition(ExpressionRef condition);
  virtual ~Evaluator() = default;

  // `columns` have `rows` rows each, and may be slices. The result has the expression's type, and
  // may be one of them. An error names the value that caused it.
  virtual absl::StatusOr<std::shared_ptr<arrow::ArrayData>> Evaluate(
      const arrow::ArrayDataVector& columns, int64_t rows) = 0;

  // The same, but gives null if there are several rows and a step would make more than about
  // `max_bytes` of text or lists from them. The caller should then try fewer rows.
  absl::StatusOr<std::shared_ptr<arrow::ArrayData>> EvaluateWithin(
      const arrow::ArrayDataVector& columns, int64_t rows, size_t max_bytes);
};

}  // namespace weir
