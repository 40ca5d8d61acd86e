#include "engine/table/expression/evaluator.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "engine/table/expression/cast.h"
#include "engine/table/expression/function_table.h"

namespace weir::scalar {
namespace {

// An expression, with the state of its kernel.
class Node {
 public:
  Node(const Expression& expression, bool as_condition)
      : expression_(expression), as_condition_(as_condition) {
    if (expression.kind == Expression::Kind::kLiteral) {
      constant_ = {ToData(*expression.literal), true};
    } else if (expression.kind == Expression::Kind::kCall) {
      PrepareCall();
    }
  }

  Vector Evaluate(const arrow::ArrayDataVector& columns, const RowSet& rows) {
    if (expression_.kind == Expression::Kind::kColumn) return {columns.at(expression_.column)};
    if (constant_.data != nullptr) return constant_;
    if (rows.empty()) return {MakeNulls(expression_.type, 1), true};
    const auto evaluate = [&](size_t argument, const RowSet& some) {
      return children_[argument].Evaluate(columns, some);
    };
    if (lazy_) return {kernel_({expression_.type, rows, arguments_, evaluate, as_condition_})};

    bool constant = true;
    for (const size_t argument : computed_) {
      arguments_[argument] = evaluate(argument, rows);
      constant &= arguments_[argument].constant;
    }
    Vector result{Run({expression_.type, constant ? RowSet::All(1) : rows, arguments_, evaluate,
                       as_condition_}),
                  constant};
    for (const size_t argument : computed_) arguments_[argument] = {};
    if (constant) constant_ = result;
    return result;
  }

 private:
  void PrepareCall() {
    const std::string& function = expression_.function;
    if (IsCast(expression_)) {
      kernel_ = [lenient = function == "try_cast"](const Frame& frame) {
        return CastVector(frame.arguments[0], frame.rows, frame.type, lenient);
      };
    } else {
      const Overload& overload = FunctionTable::Get().overload(expression_.overload);
      kernel_ = overload.kernel;
      lazy_ = overload.lazy;
    }
    const size_t count = expression_.arguments.size();
    children_.reserve(count);
    for (size_t i = 0; i < count; ++i) {
      const bool condition = function == "case"
                                 ? i % 2 == 0 && i + 1 < count
                                 : as_condition_ && (function == "and" || function == "or");
      const Node& child = children_.emplace_back(*expression_.arguments[i], condition);
      arguments_.push_back(child.constant_);
      if (child.constant_.data == nullptr) computed_.push_back(i);
    }
  }

  Data Run(const Frame& frame) {
    try {
      return kernel_(frame);
    } catch (const ExpressionError& error) {
      const std::string& function = expression_.function;
      if (IsCast(expression_) || function == "error" || !absl::ascii_isalpha(function[0])) throw;
      Fail(function, ": ", error.what());
    }
  }

  const Expression& expression_;
  bool as_condition_;
  bool lazy_ = false;
  Vector constant_;  // A literal, or a call of constants once it has run.
  Kernel kernel_;
  std::vector<Node> children_;
  // The literals stay in place, so that a long list of them costs a batch nothing.
  std::vector<Vector> arguments_;
  std::vector<size_t> computed_;
};

class TreeEvaluator final : public Evaluator {
 public:
  TreeEvaluator(ExpressionRef expression, bool as_condition)
      : expression_(std::move(expression)), root_(*expression_, as_condition) {}

  absl::StatusOr<Data> Evaluate(const arrow::ArrayDataVector& columns, int64_t rows) override {
    return Guarded([&] {
      const RowSet all = RowSet::All(rows);
      return Expand(root_.Evaluate(columns, all), all);
    });
  }

 private:
  ExpressionRef expression_;
  Node root_;
};

absl::StatusOr<std::unique_ptr<Evaluator>> MakeEvaluator(ExpressionRef expression,
                                                         bool as_condition) {
  return Guarded([&]() -> std::unique_ptr<Evaluator> {
    return std::make_unique<TreeEvaluator>(std::move(expression), as_condition);
  });
}

}  // namespace
}  // namespace weir::scalar

namespace weir {

absl::StatusOr<std::unique_ptr<Evaluator>> Evaluator::Make(ExpressionRef expression) {
  return scalar::MakeEvaluator(std::move(expression), /*as_condition=*/false);
}

absl::StatusOr<std::unique_ptr<Evaluator>> Evaluator::MakeCondition(ExpressionRef condition) {
  return scalar::MakeEvaluator(std::move(condition), /*as_condition=*/true);
}

absl::StatusOr<scalar::Data> Evaluator::EvaluateWithin(const arrow::ArrayDataVector& columns,
                                                       int64_t rows, size_t max_bytes) {
  if (rows <= 1) return Evaluate(columns, rows);
  try {
    const scalar::BatchLimit limit(max_bytes);
    return Evaluate(columns, rows);
  } catch (const scalar::BatchLimit::Exceeded&) {
    return scalar::Data();
  }
}

}  // namespace weir
