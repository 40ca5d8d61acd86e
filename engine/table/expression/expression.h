#pragma once

// Typed scalar expressions over the columns of one table, with DuckDB's meaning.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "arrow/type_fwd.h"
#include "engine/formats/types.h"

namespace weir {

struct Expression;
using ExpressionRef = std::shared_ptr<const Expression>;

// Immutable. Made by the functions below.
struct Expression {
  enum class Kind : uint8_t { kColumn, kLiteral, kCall };

  Kind kind;
  TypeRef type;
  int column = 0;
  std::shared_ptr<arrow::Scalar> literal;
  // A number or a string as a query spelt it, which takes the type that its context needs.
  bool adaptable = false;
  std::string function;
  std::vector<ExpressionRef> arguments;
  int overload = 0;  // In the table of functions.
  // Of the tree, counting a shared part each time that it appears. Call() limits both.
  int64_t size = 1;
  int depth = 1;
};

ExpressionRef ColumnRef(int column, TypeRef type);
ExpressionRef Literal(std::shared_ptr<arrow::Scalar> value);
// These two are adaptable. `digits` is "12", "1.50" or "1e9".
absl::StatusOr<ExpressionRef> NumberLiteral(std::string_view digits);
ExpressionRef StringLiteral(std::string text);

// Picks the overload, adds the casts that it needs, and folds constants. The error says what the
// function takes. `function` is a lower-case SQL function, or one of these:
//
//   + - * / // % ^ ||   = <> < <= > >=   and or (two arguments or more)   not   negate
//   is_null   is_not_distinct_from   in (the value, then the candidates)
//   like ilike (text, pattern, and perhaps an escape)
//   case (condition, result, condition, result ... else)
//   struct_extract (struct, name)   struct_pack (name, value ...)   list_extract   list_value
//
// The arguments of `case`, `coalesce`, `and` and `or` raise no error for rows that do not reach
// them.
absl::StatusOr<ExpressionRef> Call(std::string_view function, std::vector<ExpressionRef> arguments);
// A value that cannot be converted is an error, or null if `lenient`. The call's name is "cast" or
// "try_cast". Returns `value` if it has the type already.
absl::StatusOr<ExpressionRef> Cast(ExpressionRef value, TypeRef type, bool lenient = false);
// Every name that a query may call, for suggestions.
absl::Span<const std::string_view> FunctionNames();

// The type that all of `values` are cast to, to be compared or to share a column.
enum class Unify : uint8_t { kToCompare, kToMerge };
absl::StatusOr<TypeRef> CommonType(absl::Span<const ExpressionRef> values, Unify purpose);

// Whether some row could make it raise an error, so that it must not run ahead of a filter.
bool MayFail(const Expression& expression);
bool Equal(const Expression& a, const Expression& b);
// With column i replaced by `columns[i]`, which has the same type.
ExpressionRef Substitute(const ExpressionRef& expression, absl::Span<const ExpressionRef> columns);
// As SQL.
std::string ToString(const Expression& expression, absl::Span<const std::string> column_names);

// For operators' parameters. DecodeExpressions() throws at damaged bytes.
std::string EncodeExpressions(absl::Span<const ExpressionRef> expressions);
std::vector<ExpressionRef> DecodeExpressions(std::string_view bytes);

}  // namespace weir
