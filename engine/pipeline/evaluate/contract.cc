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

// Whether CAST would round or cut a value without a word. A float may take the nearest value.
bool MayCut(const arrow::DataType& from, const arrow::DataType& to) {
  const bool is_exact = arrow::is_integer(to.id()) || arrow::is_decimal(to.id());
  if (from.id() == arrow::Type::STRING) return is_exact || to.id() == arrow::Type::DATE32;
  if (from.id() == arrow::Type::TIMESTAMP) return to.id() == arrow::Type::DATE32;
  const bool has_fraction = arrow::is_floating(from.id()) || arrow::is_decimal(from.id());
  if (to.id() == arrow::Type::BOOL) return has_fraction || arrow::is_integer(from.id());
  return has_fraction && is_exact;
}

// As CAST, but a value that would lose a part is an error.
absl::StatusOr<ExpressionRef> Convert(const ExpressionRef& value, const TypeRef& type,
                                      const std::string& column) {
  WEIR_ASSIGN_OR_RETURN(ExpressionRef converted, Cast(value, type));
  if (converted == value || !MayCut(*value->type, *type)) return converted;
  TypeRef common = value->type;
  if (common->id() == arrow::Type::STRING) {
    common = type->id() == arrow::Type::DATE32 ? arrow::timestamp(arrow::TimeUnit::MICRO)
                                               : arrow::float64();
  }
  WEIR_ASSIGN_OR_RETURN(const ExpressionRef before, Cast(value, common, true));
  // Through text, a long number is rounded to a float as its source was.
  ExpressionRef after = converted;
  if (common->id() == arrow::Type::DOUBLE && arrow::is_decimal(type->id())) {
    WEIR_ASSIGN_OR_RETURN(after, Cast(after, arrow::utf8()));
  }
  WEIR_ASSIGN_OR_RETURN(after, Cast(after, common, true));
  WEIR_ASSIGN_OR_RETURN(const ExpressionRef differs, weir::Call("<>", {before, after}));
  const std::string rule = arrow::is_integer(type->id())
                               ? " must be a whole number"
                               : " must fit " + TypeName(*type) + " exactly";
  WEIR_ASSIGN_OR_RETURN(const ExpressionRef message,
                        weir::Call("concat", {StringLiteral(column + rule + ", and is "), value,
                                              StringLiteral("; round or cast it in the step")}));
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
