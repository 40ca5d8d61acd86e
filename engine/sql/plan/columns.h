#pragma once

// In a logical plan a column has one number for the whole query, so operators can move past each
// other without renumbering. Lowering turns these numbers into positions.

#include <cstddef>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "engine/table/expression/expression.h"

namespace weir::sql {

using ColumnId = int;
using ColumnIds = std::vector<ColumnId>;
using ColumnSet = absl::flat_hash_set<ColumnId>;
using Expressions = std::vector<ExpressionRef>;

class Columns {
 public:
  // `name` is only for EXPLAIN and errors.
  ColumnId Add(std::string_view name, TypeRef type);

  ExpressionRef Ref(ColumnId id) const { return refs_[id]; }
  TypeRef type(ColumnId id) const { return refs_[id]->type; }
  const std::string& name(ColumnId id) const { return names_[id]; }
  std::string Describe(const ExpressionRef& value) const { return ToString(*value, names_); }

  // With each column replaced by `replacement(column)`, unless that is null.
  ExpressionRef Replace(const ExpressionRef& value,
                        absl::FunctionRef<ExpressionRef(ColumnId)> replacement);

 private:
  Expressions refs_;
  std::vector<std::string> names_;
};

// Those that `value` mentions, in order, each once.
ColumnIds ColumnsOf(const ExpressionRef& value);

inline bool IsColumn(const ExpressionRef& value) {
  return value->kind == Expression::Kind::kColumn;
}
inline bool IsLiteral(const ExpressionRef& value) {
  return value->kind == Expression::Kind::kLiteral;
}
inline bool IsCall(const ExpressionRef& value, std::string_view function) {
  return value->kind == Expression::Kind::kCall && value->function == function;
}

// The tests that must all pass for `condition` to be true.
Expressions Conjuncts(const ExpressionRef& condition);
// `word` is "and" or "or". REQUIRES: there is at least one condition.
ExpressionRef Connect(std::string_view word, Expressions conditions);

struct ExpressionHash {
  size_t operator()(const ExpressionRef& value) const;
};
struct SameExpression {
  bool operator()(const ExpressionRef& a, const ExpressionRef& b) const;
};
template <typename Value>
using ExpressionMap = absl::flat_hash_map<ExpressionRef, Value, ExpressionHash, SameExpression>;
using ExpressionSet = absl::flat_hash_set<ExpressionRef, ExpressionHash, SameExpression>;

}  // namespace weir::sql
