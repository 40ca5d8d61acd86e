#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/scalar.h"
#include "arrow/type.h"
#include "engine/sql/bind/block.h"
#include "engine/sql/syntax/types.h"
#include "engine/table/expression/evaluator.h"

namespace weir::sql {
namespace {

using enum Expr::Kind;

bool IsScalarFunction(std::string_view name) {
  static const auto* const names =
      new absl::flat_hash_set<std::string_view>(FunctionNames().begin(), FunctionNames().end());
  return names->contains(name);
}

// A constant, so that every task and every rerun of one has the same.
ExpressionRef ReadClock(std::string_view name, absl::Time now) {
  if (name == "current_date" || name == "today") {
    return Literal(
        std::make_shared<arrow::Date32Scalar>((now - absl::UnixEpoch()) / absl::Hours(24)));
  }
  return Literal(std::make_shared<arrow::TimestampScalar>(absl::ToUnixMicros(now),
                                                          arrow::TimeUnit::MICRO, "UTC"));
}

ExpressionRef WithinLimits(ExpressionRef value, Span span) {
  CheckTypeSize(*value->type, span);
  return value;
}

// Refuses at once a string that is compared with a value of a type that it cannot take.
void CheckComparedStrings(const Expr& call, const Expressions& operands) {
  for (size_t i = 0; i < operands.size(); ++i) {
    if (call.arguments[i]->kind != kString) continue;
    const auto test = Call("=", {operands[i == 0 ? 1 : 0], operands[i]});
    if (!test.ok() || !IsCall(*test, "=")) continue;
    const ExpressionRef& text = (*test)->arguments[1];
    if (!IsCall(text, "cast")) continue;
    OrFail(call.span, OrFail(call.span, Evaluator::Make(text))->Evaluate({}, 1));
  }
}

// So that a near name is not suggested for one that is right in DuckDB.
bool IsKnownElsewhere(std::string_view function) {
  constexpr std::string_view kNames =
      " approx_count_distinct approx_quantile bit_and bit_or corr count_if covar_pop covar_samp "
      "entropy "
      "format histogram kurtosis mad mode nth_value printf product random skewness uuid ";
  return kNames.contains(absl::StrCat(" ", function, " "));
}

ExpressionRef FieldOf(const ExpressionRef& value, const Name& field) {
  if (value->type->id() != arrow::Type::STRUCT) {
    Fail(field.span, absl::StrCat("a value of type ", TypeName(*value->type),
                                  " is not a struct, so it has no field ", field.text));
  }
  std::vector<std::string_view> names;
  for (const auto& candidate : value->type->fields()) names.push_back(candidate->name());
  auto found = std::ranges::find(names, field.text);
  if (found == names.end()) {
    found = std::ranges::find_if(
        names, [&](std::string_view name) { return absl::EqualsIgnoreCase(name, field.text); });
  }
  if (found == names.end()) {
    Fail(field.span,
         absl::StrCat("the struct has no field ", field.text, DidYouMean(field.text, names)));
  }
  return OrFail(field.span, Call("struct_extract", {value, StringLiteral(std::string(*found))}));
}

// The column that `path` starts with, and how many of its names that takes.
std::pair<std::optional<ColumnId>, size_t> FindColumn(const Scope& scope, const Names& path) {
  if (path.size() > 1) {
    if (const Scope::Entry* entry = scope.Find(path[0], path[1])) return {entry->id, 2};
  }
  const Scope::Entry* entry = scope.Find(path[0]);
  return {entry == nullptr ? std::nullopt : entry->bare, 1};
}

}  // namespace

void Block::AddOutput(Output output) {
  if (output.aliased) aliases_[Lower(output.name)].push_back(outputs_.size());
  outputs_.push_back(std::move(output));
}

std::optional<size_t> Block::FindAlias(const Name& name, size_t among) const {
  const auto found = aliases_.find(Lower(name));
  if (found == aliases_.end()) return std::nullopt;
  const auto end = std::ranges::lower_bound(found->second, among);
  return end == found->second.begin() ? std::nullopt : std::optional(end[-1]);
}

ExpressionRef Block::Bind(const Expr& value, const Rules& rules) {
  const Binder::Nesting nesting(binder_, value.span);
  const size_t loose = loose_.size();
  return AsKey(BindNode(value, rules), loose);
}

ExpressionRef Block::BindCondition(const Expr& value, const Rules& rules) {
  return OrFail(value.span, Cast(Bind(value, rules), arrow::boolean()));
}

ExpressionRef Block::BindOutput(size_t index, Rules rules) {
  const Output& output = outputs_[index];
  rules.aliases = index;
  rules.prefers_aliases = false;
  const size_t loose = loose_.size();
  ExpressionRef value = output.value != nullptr ? Bind(*output.value, rules)
                                                : UseColumn(output.column, output.name, rules);
  if (!output.field.has_value()) return value;
  return AsKey(FieldOf(value, {*output.field, output.name.span}), loose);
}

Expressions Block::BindAll(const Exprs& values, const Rules& rules) {
  Expressions bound;
  bound.reserve(values.size());
  for (const Expr* value : values) bound.push_back(Bind(*value, rules));
  return bound;
}

ExpressionRef Block::BindNode(const Expr& value, const Rules& rules) {
  switch (value.kind) {
    case kNumber:
      return OrFail(value.span, NumberLiteral(value.text));
    case kString:
      return StringLiteral(value.text);
    case kBoolean:
      return Literal(std::make_shared<arrow::BooleanScalar>(value.text == "true"));
    case kNull:
      return Literal(std::make_shared<arrow::NullScalar>());
    case kColumn:
      return BindPath(value, rules);
    case kField:
      return FieldOf(Bind(*value.arguments[0], rules), value.path[0]);
    case kOperator:
      return BindOperator(value, rules);
    case kFunction:
      return WithinLimits(BindFunction(value, rules), value.span);
    case kNamed:
      Unsupported(value.span, "a named argument of this function");
    case kCast:
      return OrFail(value.span,
                    Cast(Bind(*value.arguments[0], rules), value.type, value.text == "try_cast"));
    case kScalarQuery:
    case kExists:
    case kInQuery:
      return BindSubquery(value, rules);
  }
  std::unreachable();
}

ExpressionRef Block::BindPath(const Expr& value, const Rules& rules) {
  const Names& path = value.path;
  const size_t loose = loose_.size();
  auto [column, used] = FindColumn(scope_, path);
  const std::optional<size_t> alias = used == 1 ? FindAlias(path[0], rules.aliases) : std::nullopt;
  ExpressionRef bound;
  if (alias.has_value() && (!column || (rules.prefers_aliases && !is_key_.contains(*column)))) {
    bound = BindOutput(*alias, rules);
  } else if (column.has_value()) {
    bound = UseColumn(*column, path[used - 1], rules);
  } else if (Lower(path[0]).starts_with("current_") && IsClock(Lower(path[0]))) {
    bound = ReadClock(Lower(path[0]), binder_.now());
  } else if (path.size() == 1 && scope_.HasTable(path[0])) {
    bound = BindWholeRow(path[0], rules);
  } else {
    FailUnknownColumn(value, rules);
  }
  for (; used < path.size(); ++used) bound = FieldOf(AsKey(bound, loose), path[used]);
  return bound;
}

ExpressionRef Block::BindWholeRow(const Name& table, const Rules& rules) {
  Expressions fields;
  for (const Scope::Entry& entry : scope_.entries()) {
    if (entry.table != Lower(table)) continue;
    fields.push_back(StringLiteral(entry.name));
    fields.push_back(UseColumn(entry.id, table, rules));
  }
  return WithinLimits(OrFail(table.span, Call("struct_pack", std::move(fields))), table.span);
}

void Block::FailUnknownColumn(const Expr& value, const Rules& rules) const {
  const Names& path = value.path;
  for (const Environment* at = &environment_; at->outer != nullptr; at = at->outer) {
    if (FindColumn(*at->outer_columns, path).first.has_value()) {
      Unsupported(value.span, "a correlated subquery, which uses a column of the query around it,",
                  "write it as a join");
    }
  }
  if (select_ == nullptr && scope_.entries().empty()) {
    Fail(value.span, absl::StrCat("a column cannot be used in ", rules.place,
                                  "; a string takes single quotes"));
  }
  const bool qualified = path.size() > 1 && scope_.HasTable(path[0]);
  std::vector<std::string_view> names;
  for (const Scope::Entry& entry : scope_.entries()) {
    if (!qualified || entry.table == Lower(path[0])) names.push_back(entry.name);
  }
  const Name& name = path[qualified ? 1 : 0];
  std::string message = qualified         ? absl::StrCat(path[0].text, " has no column ", name.text)
                        : path.size() > 1 ? absl::StrCat("there is no table or column ", name.text)
                                          : absl::StrCat("there is no column ", name.text);
  std::vector<std::string_view> candidates = names;
  if (!qualified) {
    for (const Output& output :
         std::views::take(outputs_, std::min(rules.aliases, outputs_.size()))) {
      if (output.aliased) candidates.push_back(output.name.text);
    }
    if (path.size() > 1) {
      for (const Scope::Entry& entry : scope_.entries()) candidates.push_back(entry.table);
    }
  }
  std::string hint = DidYouMean(name.text, candidates);
  if (hint.empty() && environment_.text->script->text[name.span.begin] == '"') {
    hint = "; a string takes single quotes";
  } else if (hint.empty() && !names.empty()) {
    constexpr size_t kListed = 12;
    hint = absl::StrCat("; the columns are ", absl::StrJoin(std::views::take(names, kListed), ", "),
                        names.size() > kListed ? ", ..." : "");
  }
  Fail(name.span, message + hint);
}

ExpressionRef Block::UseColumn(ColumnId id, const Name& name, const Rules& rules) {
  if (rules.aggregates && !is_key_.contains(id)) loose_.push_back(name);
  return columns_.Ref(id);
}

ExpressionRef Block::BindOperator(const Expr& call, const Rules& rules) {
  Expressions arguments = BindAll(call.arguments, rules);
  if (call.text == "in" || call.text == "between" ||
      std::ranges::contains(kComparisons, call.text)) {
    CheckComparedStrings(call, arguments);
  }
  if (call.text == "between") {
    // Binding it again counts toward the limit on a query's size.
    const ExpressionRef again = Bind(*call.arguments[0], rules);
    return Connect("and", {OrFail(call.span, Call(">=", {arguments[0], arguments[1]})),
                           OrFail(call.span, Call("<=", {again, arguments[2]}))});
  }
  if (call.text != "[]") return OrFail(call.span, Call(call.text, std::move(arguments)));
  const Expr& index = *call.arguments[1];
  if (arguments[0]->type->id() == arrow::Type::STRUCT && index.kind == kString) {
    return FieldOf(arguments[0], {index.text, index.span});
  }
  return OrFail(call.span, Call("list_extract", std::move(arguments)));
}

ExpressionRef Block::BindFunction(const Expr& call, const Rules& rules) {
  const Name& name = call.path[0];
  if (IsClock(call.text)) {
    if (!call.arguments.empty() || call.clauses != nullptr)
      Fail(call.span, name.text + " takes no argument");
    return ReadClock(call.text, binder_.now());
  }
  const bool aggregate = std::ranges::contains(AggregateNames(), call.text);
  const bool window = std::ranges::contains(WindowNames(), call.text);
  if (!aggregate && !window && call.text != "unnest" && !IsScalarFunction(call.text)) {
    if (IsKnownElsewhere(call.text)) Unsupported(name.span, "the function " + call.text);
    std::vector<std::string_view> names = {"unnest"};
    for (const auto known : {AggregateNames(), WindowNames(), FunctionNames()}) {
      names.append_range(known);
    }
    FailUnknown(name, "function", names);
  }
  if (call.clauses != nullptr && call.clauses->over.has_value() && (aggregate || window)) {
    return BindWindow(call, rules);
  }
  if (aggregate) return BindAggregate(call, rules);
  if (window) Fail(call.span, absl::StrCat(name.text, " is a window function, so it needs OVER"));
  if (call.clauses != nullptr) {
    Fail(call.span, absl::StrCat(name.text,
                                 " is not an aggregate, so it cannot have DISTINCT, "
                                 "ORDER BY, FILTER or OVER"));
  }
  binder_.query().shows_types |= call.text == "typeof";
  if (call.text == "unnest") return BindUnnest(call, rules);
  if (call.text != "struct_pack") {
    return OrFail(call.span, Call(call.text, BindAll(call.arguments, rules)));
  }
  Expressions fields;
  for (const Expr* field : call.arguments) {
    if (field->path.empty() || field->kind == kFunction) {
      Fail(field->span, "a struct's field needs a name: name := value");
    }
    fields.push_back(StringLiteral(field->path.back().text));
    fields.push_back(Bind(field->kind == kNamed ? *field->arguments[0] : *field, rules));
  }
  return OrFail(call.span, Call(call.text, std::move(fields)));
}

std::pair<ColumnId, bool> Block::Intern(std::string tag, Expressions parts, const Expr& syntax,
                                        TypeRef type) {
  const auto identity = std::make_shared<Expression>();
  identity->kind = Expression::Kind::kCall;
  identity->type = type;
  identity->function = std::move(tag);
  identity->arguments = std::move(parts);
  const auto [entry, added] = interned_.emplace(identity, 0);
  if (added) {
    const std::string_view text = environment_.text->script->text;
    entry->second = columns_.Add(
        text.substr(syntax.span.begin, syntax.span.end - syntax.span.begin), std::move(type));
  }
  return {entry->second, added};
}

}  // namespace weir::sql
