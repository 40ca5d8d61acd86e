#pragma once

// Which types stand for which others without a CAST.

#include <optional>
#include <vector>

#include "absl/types/span.h"
#include "engine/table/expression/expression.h"
#include "engine/table/expression/values.h"

namespace weir::scalar {

using Arguments = absl::Span<const ExpressionRef>;

const TypeRef& HugeintType();
const TypeRef& TimeType();
const TypeRef& TimestampType();
const TypeRef& ZonedTimestampType();

bool IsNull(const arrow::DataType& type);
bool IsInteger(const arrow::DataType& type);  // Of up to 64 bits.
bool IsSigned(const arrow::DataType& type);
bool IsHugeint(const arrow::DataType& type);
bool IsDecimal(const arrow::DataType& type);
bool IsExact(const arrow::DataType& type);  // An integer or a decimal.
bool IsFloating(const arrow::DataType& type);
bool IsNumber(const arrow::DataType& type);
bool IsZoned(const arrow::DataType& type);
bool IsNested(const arrow::DataType& type);

// Whether a struct was made by ROW, so that its fields have only positions.
bool IsUnnamed(const arrow::DataType& structure);
// Ignores case, unless that leaves a choice.
std::optional<int> FindField(const arrow::DataType& structure, Text name);

// Of a decimal, or of the least one that holds an integer type.
struct Digits {
  int precision;
  int scale;
  int whole() const { return precision - scale; }
};
Digits DigitsOf(const arrow::DataType& type);
// Whether every value of one integer type is a value of the other.
bool IntegerFits(const arrow::DataType& from, const arrow::DataType& to);

std::vector<TypeRef> TypesOf(Arguments arguments);
bool IsStringLiteral(const Expression& value);
// These give nothing unless `value` is a literal of that kind, and not null.
std::optional<Text> ConstantText(const Expression& value);
std::optional<int64_t> ConstantInteger(const Expression& value);
// The strings of a literal string or list of strings, and otherwise none.
std::vector<std::string> ConstantTexts(const Expression& value);

// Of a string literal that does not convert.
inline constexpr int kFailingCost = 100;
// Zero if `value` has the type, and nothing if it takes a CAST.
std::optional<int> ImplicitCastCost(const ExpressionRef& value, const TypeRef& type);

// These give null if there is no common type.
TypeRef FindCommonType(const TypeRef& a, const TypeRef& b, Unify purpose);
TypeRef FindCommonType(Arguments values, Unify purpose);
// This one fails.
TypeRef RequireCommonType(Arguments values, Unify purpose);

}  // namespace weir::scalar
