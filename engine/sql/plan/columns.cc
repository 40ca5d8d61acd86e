#include "engine/sql/plan/columns.h"

#include <algorithm>
#include <utility>

#include "absl/hash/hash.h"
#include "arrow/scalar.h"
#include "engine/sql/syntax/error.h"
#include "engine/sql/syntax/unicode.h"

namespace weir::sql {
namespace {

void AddColumns(const ExpressionRef& value, ColumnIds& out) {
  if (IsColumn(value)) out.push_back(value->column);
  for (const ExpressionRef& argument : value->arguments) AddColumns(argument, out);
}

void AddConjuncts(const ExpressionRef& condition, Expressions& out) {
  if (!IsCall(condition, "and")) return out.push_back(condition);
  for (const ExpressionRef& argument : condition->arguments) AddConjuncts(argument, out);
}

}  // namespace

ColumnId Columns::Add(std::string_view name, TypeRef type) {
  const ColumnId id = refs_.size();
  refs_.push_back(ColumnRef(id, std::move(type)));
  names_.push_back(Shorten(Printable(name.substr(0, 200)), 40));
  return id;
}

ExpressionRef Columns::Replace(const ExpressionRef& value,
                               absl::FunctionRef<ExpressionRef(ColumnId)> replacement) {
  // Patching `refs_` makes the cost independent of the number of columns in the query.
  std::vector<std::pair<ColumnId, ExpressionRef>> changes;
  for (const ColumnId id : ColumnsOf(value)) {
    if (ExpressionRef other = replacement(id)) changes.emplace_back(id, std::move(other));
  }
  if (changes.empty()) return value;
  for (auto& [id, other] : changes) refs_[id].swap(other);
  ExpressionRef replaced = Substitute(value, refs_);
  for (auto& [id, own] : changes) refs_[id].swap(own);
  return replaced;
}

ColumnIds ColumnsOf(const ExpressionRef& value) {
  ColumnIds ids;
  AddColumns(value, ids);
  std::ranges::sort(ids);
  ids.erase(std::ranges::unique(ids).begin(), ids.end());
  return ids;
}

Expressions Conjuncts(const ExpressionRef& condition) {
  Expressions conjuncts;
  AddConjuncts(condition, conjuncts);
  return conjuncts;
}

ExpressionRef Connect(std::string_view word, Expressions conditions) {
  return conditions.size() == 1 ? conditions[0] : OrFail({}, Call(word, std::move(conditions)));
}

size_t ExpressionHash::operator()(const ExpressionRef& value) const {
  size_t hash = absl::HashOf(value->function, value->column,
                             IsLiteral(value) ? value->literal->hash() : size_t{0});
  for (const ExpressionRef& argument : value->arguments) {
    hash = absl::HashOf(hash, (*this)(argument));
  }
  return hash;
}

bool SameExpression::operator()(const ExpressionRef& a, const ExpressionRef& b) const {
  // Equal() may call literals the same whose hashes differ, such as two NaNs.
  return a == b || (Equal(*a, *b) && ExpressionHash()(a) == ExpressionHash()(b));
}

}  // namespace weir::sql
