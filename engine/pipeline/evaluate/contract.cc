#include "engine/pipeline/evaluate/contract.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "engine/formats/conform.h"
#include "engine/table/expression/expression.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// Whether `type` is `wanted`, but for parts that hold only nulls.
bool Fits(const arrow::DataType& type, const arrow::DataType& wanted) {
  if (type.id() == arrow::Type::NA) return true;
  if (type.id() != wanted.id() || type.num_fields() != wanted.num_fields()) return false;
  if (type.num_fields() == 0) return type.Equals(wanted);
  for (int i = 0; i < type.num_fields(); ++i) {
    const bool is_named = type.id() == arrow::Type::STRUCT;
    if (is_named && type.field(i)->name() != wanted.field(i)->name()) return false;
    if (!Fits(*type.field(i)->type(), *wanted.field(i)->type())) return false;
  }
  return true;
}

// As CAST, but a fraction is an error where that would round it to a whole number.
absl::StatusOr<ExpressionRef> Convert(const ExpressionRef& value, const TypeRef& type,
                                      const std::string& column) {
  WEIR_ASSIGN_OR_RETURN(const ExpressionRef converted, Cast(value, type));
  const arrow::Type::type from = value->type->id();
  const bool may_have_fraction =
      arrow::is_floating(from) || arrow::is_decimal(from) || from == arrow::Type::STRING;
  if (!arrow::is_integer(type->id()) || !may_have_fraction) return converted;
  WEIR_ASSIGN_OR_RETURN(
      const ExpressionRef number,
      Cast(value, arrow::is_decimal(from) ? value->type : arrow::float64(), true));
  WEIR_ASSIGN_OR_RETURN(const ExpressionRef whole, weir::Call("trunc", {number}));
  WEIR_ASSIGN_OR_RETURN(const ExpressionRef differs, weir::Call("<>", {number, whole}));
  WEIR_ASSIGN_OR_RETURN(
      const ExpressionRef message,
      weir::Call("concat", {StringLiteral(column + " must be a whole number, and is "), value,
                            StringLiteral("; round it in the step")}));
  WEIR_ASSIGN_OR_RETURN(const ExpressionRef refusal, weir::Call("error", {message}));
  return weir::Call("case", {differs, refusal, converted});
}

absl::StatusOr<std::vector<NamedExpression>> Match(const Contract& contract,
                                                   const arrow::Schema& schema,
                                                   const std::string& port) {
  std::vector<NamedExpression> columns;
  std::vector<std::string> missing, extra, mistyped;
  std::vector<bool> used(schema.num_fields());
  for (const auto& [name, type] : contract.columns) {
    const int found = FindColumn(schema, name);
    if (found < 0) {
      missing.push_back(name);
      continue;
    }
    used[found] = true;
    const TypeRef& has = schema.field(found)->type();
    absl::StatusOr<ExpressionRef> value =
        Convert(ColumnRef(found, has), type, absl::StrCat(port, ": column ", name));
    if (value.ok() && (contract.mode == Contract::Mode::kCast || Fits(*has, *type))) {
      columns.push_back({name, *std::move(value)});
    } else {
      mistyped.push_back(absl::StrCat(name, " is ", TypeName(*has), ", not ", TypeName(*type)));
    }
  }
  for (int i = 0; i < schema.num_fields(); ++i) {
    if (!used[i] && contract.mode == Contract::Mode::kStrict)
      extra.push_back(schema.field(i)->name());
  }
  if (missing.empty() && extra.empty() && mistyped.empty()) return columns;

  std::string message = absl::StrCat(port, " does not match its schema");
  const auto list = [&](std::string_view what, const std::vector<std::string>& items,
                        std::string_view cure) {
    if (items.empty()) return;
    absl::StrAppend(&message, "\n  ", what, ": ", absl::StrJoin(items, "; "), cure);
  };
  list("missing", missing,
       absl::StrCat(" (it has ", absl::StrJoin(schema.field_names(), ", "), ")"));
  list("extra", extra, " (schema_mode: project drops them)");
  list("mistyped", mistyped,
       contract.mode == Contract::Mode::kCast ? " (no cast does that)"
                                              : " (schema_mode: cast converts)");
  return absl::InvalidArgumentError(message);
}

}  // namespace

SchemaRef SchemaOf(const Contract& contract) {
  arrow::FieldVector fields;
  for (const auto& [name, type] : contract.columns) fields.push_back(arrow::field(name, type));
  return arrow::schema(std::move(fields));
}

bool Meets(const arrow::Schema& schema, const Contract& contract) {
  return std::ranges::equal(
      schema.fields(), contract.columns, [](const auto& field, const auto& column) {
        return field->name() == column.first && field->type()->Equals(column.second);
      });
}

Table Apply(const Contract& contract, const Table& table, const std::string& port) {
  return table.Reshape(
      [contract, port](const arrow::Schema& schema) { return Match(contract, schema, port); });
}

}  // namespace weir::pipeline
