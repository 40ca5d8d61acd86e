#include "engine/table/expression/expression.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/compare.h"
#include "arrow/scalar.h"
#include "engine/table/expression/cast.h"
#include "engine/table/expression/evaluator.h"
#include "engine/table/expression/function_table.h"
#include "engine/table/expression/number_text.h"

namespace weir {
namespace scalar {
namespace {

// These bound the stack and the time that a walk over an expression takes.
constexpr int kMaxDepth = 4000;
constexpr int64_t kMaxSize = 2'000'000;

constexpr size_t kMaxFoldedBytes = 256 << 10;

bool IsLiteral(const ExpressionRef& value) { return value->kind == Expression::Kind::kLiteral; }

ExpressionRef Adaptable(std::shared_ptr<arrow::Scalar> value) {
  Expression literal = *Literal(std::move(value));
  literal.adaptable = true;
  return std::make_shared<Expression>(std::move(literal));
}

// A call that fails is left as it is, since no row may ever reach it. So is one whose value would
// swell the plan.
ExpressionRef Fold(ExpressionRef call) {
  if (!std::ranges::all_of(call->arguments, IsLiteral)) return call;
  const auto evaluator = Evaluator::Make(call);
  if (!evaluator.ok()) return call;
  try {
    const BatchLimit limit(kMaxFoldedBytes);
    const auto value = (*evaluator)->Evaluate({}, 1);
    if (!value.ok()) return call;
    const auto literal = arrow::MakeArray(*value)->GetScalar(0);
    return literal.ok() ? Literal(*literal) : call;
  } catch (const BatchLimit::Exceeded&) {
    return call;
  }
}

ExpressionRef LimitAndFold(ExpressionRef call) {
  if (call->depth > kMaxDepth || call->size > kMaxSize) {
    Fail("the expression is too ", call->depth > kMaxDepth ? "deep" : "large",
         "; compute its parts in a subquery");
  }
  return Fold(std::move(call));
}

ExpressionRef MakeNumber(Text spelling) {
  Text digits = spelling;
  const bool negative = absl::ConsumePrefix(&digits, "-");
  const int count = std::ranges::count_if(digits, absl::ascii_isdigit);
  if (digits.find_first_of("eE") == Text::npos || digits.find_first_of("xX") != Text::npos) {
    const size_t point = digits.find('.');
    if (point != Text::npos && count <= kMaxPrecision) {
      const int scale = std::ranges::count_if(digits.substr(point), absl::ascii_isdigit);
      return MakeCast(StringLiteral(std::string(spelling)), arrow::decimal128(count, scale));
    }
    if (const auto value = ParseInteger(spelling); value && point == Text::npos) {
      if (!FitsInt64(*value)) return MakeCast(StringLiteral(std::string(spelling)), HugeintType());
      const bool small = (negative ? -*value : *value) <= std::numeric_limits<int32_t>::max();
      return small ? Literal(std::make_shared<arrow::Int32Scalar>(*value)) : IntegerLiteral(*value);
    }
  }
  const std::optional<double> value = ParseFloating<double>(spelling);
  if (!value) Fail(Quote(spelling), " is not a number");
  if (!std::isfinite(*value)) Fail(Quote(spelling), " is too large for a DOUBLE");
  return Literal(std::make_shared<arrow::DoubleScalar>(*value));
}

std::string LiteralToSql(const ExpressionRef& literal) {
  if (!literal->literal->is_valid) return "NULL";
  const ExpressionRef as_text = MakeCast(literal, arrow::utf8());
  const Text text = ConstantText(*as_text).value_or("?");
  const arrow::DataType& type = *literal->type;
  if (IsNumber(type) || type.id() == arrow::Type::BOOL || IsNested(type)) {
    return std::string(text);
  }
  return absl::StrCat(type.id() == arrow::Type::STRING ? "" : TypeName(type) + " ", "'",
                      absl::StrReplaceAll(text, {{"'", "''"}}), "'");
}

// The word or sign that stands between the operands, or nothing.
std::string InfixOf(const Expression& call) {
  const std::string& name = call.function;
  if (name == "is_not_distinct_from") return "IS NOT DISTINCT FROM";
  if (name == "and" || name == "or") return absl::AsciiStrToUpper(name);
  if (call.arguments.size() != 2) return "";
  if (name == "like") return "LIKE";
  return absl::ascii_isalpha(name[0]) ? "" : name;
}

std::string CallToSql(const Expression& call, std::vector<std::string> parts) {
  const std::string& name = call.function;
  if (IsCast(call)) {
    return absl::StrCat(absl::AsciiStrToUpper(name), "(", parts[0], " AS ", TypeName(*call.type),
                        ")");
  }
  if (name == "case") {
    std::string sql = "CASE";
    for (size_t i = 0; i + 1 < parts.size(); i += 2) {
      absl::StrAppend(&sql, " WHEN ", parts[i], " THEN ", parts[i + 1]);
    }
    return absl::StrCat(sql, " ELSE ", parts.back(), " END");
  }
  const auto is_operator = [](const Expression& value) {
    const std::string& name = value.function;
    return value.kind == Expression::Kind::kCall &&
           (!InfixOf(value).empty() || name == "not" || name == "negate" || name == "is_null" ||
            name == "in");
  };
  if (!is_operator(call)) return absl::StrCat(name, "(", absl::StrJoin(parts, ", "), ")");
  for (size_t i = 0; i < parts.size(); ++i) {
    const Expression& operand = *call.arguments[i];
    const bool binds_tighter = (name == "and" || name == "or") && operand.function != "or";
    if (is_operator(operand) && !binds_tighter) parts[i] = absl::StrCat("(", parts[i], ")");
  }
  if (name == "not") return "NOT " + parts[0];
  if (name == "negate") return "-" + parts[0];
  if (name == "is_null") return parts[0] + " IS NULL";
  if (name == "in") {
    return absl::StrCat(parts[0], " IN (", absl::StrJoin(parts.begin() + 1, parts.end(), ", "),
                        ")");
  }
  return absl::StrJoin(parts, absl::StrCat(" ", InfixOf(call), " "));
}

}  // namespace

ExpressionRef CallNode(std::string_view function, int overload, TypeRef type,
                       std::vector<ExpressionRef> arguments) {
  Expression call{.kind = Expression::Kind::kCall,
                  .type = std::move(type),
                  .function = std::string(function),
                  .arguments = std::move(arguments),
                  .overload = overload};
  for (const ExpressionRef& argument : call.arguments) {
    call.size = std::min(call.size + argument->size, kMaxSize + 1);
    call.depth = std::max(call.depth, argument->depth + 1);
  }
  return std::make_shared<Expression>(std::move(call));
}

ExpressionRef MakeCall(std::string_view function, std::vector<ExpressionRef> arguments) {
  // The sign of a number is part of its spelling.
  if (function == "negate" && arguments.size() == 1 && arguments[0]->adaptable &&
      (IsInteger(*arguments[0]->type) || IsHugeint(*arguments[0]->type))) {
    const std::string digits = LiteralToSql(arguments[0]);
    return Adaptable(MakeNumber(digits[0] == '-' ? digits.substr(1) : "-" + digits)->literal);
  }
  const FunctionTable& table = FunctionTable::Get();
  auto [number, signature] = table.Resolve(function, arguments);
  for (size_t i = 0; i < arguments.size(); ++i) {
    arguments[i] = MakeCast(std::move(arguments[i]), signature.parameters[i]);
  }
  const Overload& overload = table.overload(number);
  if (overload.check != nullptr) overload.check(arguments);
  if (overload.rewrite) return overload.rewrite(arguments);
  return LimitAndFold(CallNode(function, number, signature.result, std::move(arguments)));
}

ExpressionRef MakeCast(ExpressionRef value, TypeRef type, bool lenient) {
  if (value->type->Equals(*type)) return value;
  CheckCast(*value->type, *type);
  return LimitAndFold(
      CallNode(lenient ? "try_cast" : "cast", 0, std::move(type), {std::move(value)}));
}

ExpressionRef IntegerLiteral(int64_t value) {
  return Literal(std::make_shared<arrow::Int64Scalar>(value));
}

bool IsCast(const Expression& value) {
  return value.function == "cast" || value.function == "try_cast";
}

}  // namespace scalar

ExpressionRef ColumnRef(int column, TypeRef type) {
  return std::make_shared<Expression>(
      Expression{.kind = Expression::Kind::kColumn, .type = std::move(type), .column = column});
}

ExpressionRef Literal(std::shared_ptr<arrow::Scalar> value) {
  return std::make_shared<Expression>(Expression{
      .kind = Expression::Kind::kLiteral, .type = value->type, .literal = std::move(value)});
}

absl::StatusOr<ExpressionRef> NumberLiteral(std::string_view digits) {
  return scalar::Guarded([&] {
    const ExpressionRef number = scalar::MakeNumber(digits);
    if (number->literal == nullptr) scalar::Fail(scalar::Quote(digits), " is not a number");
    return scalar::Adaptable(number->literal);
  });
}

ExpressionRef StringLiteral(std::string text) {
  return scalar::Adaptable(std::make_shared<arrow::StringScalar>(std::move(text)));
}

absl::StatusOr<ExpressionRef> Call(std::string_view function,
                                   std::vector<ExpressionRef> arguments) {
  return scalar::Guarded([&] { return scalar::MakeCall(function, std::move(arguments)); });
}

absl::StatusOr<ExpressionRef> Cast(ExpressionRef value, TypeRef type, bool lenient) {
  if (value->adaptable) value = Literal(value->literal);
  return scalar::Guarded(
      [&] { return scalar::MakeCast(std::move(value), std::move(type), lenient); });
}

absl::Span<const std::string_view> FunctionNames() { return scalar::FunctionTable::Get().names(); }

absl::StatusOr<TypeRef> CommonType(absl::Span<const ExpressionRef> values, Unify purpose) {
  return scalar::Guarded([&] { return scalar::RequireCommonType(values, purpose); });
}

bool MayFail(const Expression& expression) {
  if (expression.kind != Expression::Kind::kCall || expression.function == "try") return false;
  if (std::ranges::any_of(expression.arguments, [](const auto& part) { return MayFail(*part); })) {
    return true;
  }
  if (expression.function == "try_cast") return false;
  if (expression.function == "cast") {
    return scalar::CastMayFail(*expression.arguments[0]->type, *expression.type);
  }
  return scalar::FunctionTable::Get().overload(expression.overload).may_fail;
}

bool Equal(const Expression& a, const Expression& b) {
  if (&a == &b) return true;
  if (a.kind != b.kind || a.column != b.column || a.function != b.function || a.size != b.size ||
      !a.type->Equals(*b.type)) {
    return false;
  }
  if (a.kind == Expression::Kind::kLiteral) {
    return a.literal->Equals(
        *b.literal, arrow::EqualOptions::Defaults().nans_equal(true).signed_zeros_equal(false));
  }
  return std::ranges::equal(a.arguments, b.arguments,
                            [](const auto& x, const auto& y) { return Equal(*x, *y); });
}

ExpressionRef Substitute(const ExpressionRef& expression, absl::Span<const ExpressionRef> columns) {
  if (expression->kind == Expression::Kind::kLiteral) return expression;
  if (expression->kind == Expression::Kind::kColumn) return columns.at(expression->column);
  std::vector<ExpressionRef> arguments;
  for (const ExpressionRef& argument : expression->arguments) {
    arguments.push_back(Substitute(argument, columns));
  }
  if (arguments == expression->arguments) return expression;
  return scalar::Fold(scalar::CallNode(expression->function, expression->overload, expression->type,
                                       std::move(arguments)));
}

std::string ToString(const Expression& expression, absl::Span<const std::string> column_names) {
  if (expression.kind == Expression::Kind::kLiteral) {
    return scalar::LiteralToSql(Literal(expression.literal));
  }
  if (expression.kind == Expression::Kind::kColumn) {
    return std::cmp_less(expression.column, column_names.size())
               ? column_names[expression.column]
               : absl::StrCat("#", expression.column + 1);
  }
  std::vector<std::string> parts;
  for (const ExpressionRef& argument : expression.arguments) {
    parts.push_back(ToString(*argument, column_names));
  }
  return scalar::CallToSql(expression, std::move(parts));
}

}  // namespace weir
