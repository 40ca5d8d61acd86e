#include "engine/table/formula.h"

#include <algorithm>
#include <utility>

#include "engine/executor/operator.h"
#include "serde/status.h"

namespace weir {
namespace {

void Renumber(const Expression& expression, std::vector<int>& used,
              std::vector<ExpressionRef>& renumbered) {
  for (const ExpressionRef& argument : expression.arguments) Renumber(*argument, used, renumbered);
  if (expression.kind != Expression::Kind::kColumn) return;
  renumbered.resize(std::max<size_t>(renumbered.size(), expression.column + 1));
  if (renumbered[expression.column] != nullptr) return;
  renumbered[expression.column] = ColumnRef(static_cast<int>(used.size()), expression.type);
  used.push_back(expression.column);
}

}  // namespace

ExpressionRef OverUsedColumns(const ExpressionRef& expression, std::vector<int>& used) {
  std::vector<ExpressionRef> renumbered;
  Renumber(*expression, used, renumbered);
  return Substitute(expression, renumbered);
}

Formula::Formula(const ExpressionRef& expression, bool is_condition) {
  if (expression->kind == Expression::Kind::kColumn) {
    used_ = {expression->column};
    return;
  }
  auto evaluator = (is_condition ? Evaluator::MakeCondition
                                 : Evaluator::Make)(OverUsedColumns(expression, used_));
  if (!evaluator.ok()) ThrowStatus(evaluator.status());
  evaluator_ = *std::move(evaluator);
}

absl::StatusOr<bool> Formula::Compute(const TableBatch& batch, size_t most_bytes, Column& result) {
  if (evaluator_ == nullptr) {
    result.View(batch.column(used_[0]));
    return true;
  }
  result_ = nullptr;
  arguments_.clear();
  for (const int column : used_) arguments_.push_back(batch.ToArrow(column));
  WEIR_ASSIGN_OR_RETURN(result_, evaluator_->EvaluateWithin(arguments_, batch.size(), most_bytes));
  if (result_ == nullptr) return false;
  result.View(*result_, 0, batch.size());
  return true;
}

}  // namespace weir
