#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/concatenate.h"
#include "arrow/array/util.h"
#include "arrow/scalar.h"
#include "arrow/table.h"
#include "arrow/type.h"
#include "engine/formats/arrow_status.h"
#include "engine/sql/bind/binder.h"
#include "engine/sql/bind/block.h"

namespace weir::sql {
namespace {

TypeRef WithoutNullType(const TypeRef& type) {
  if (type->id() == arrow::Type::NA) return arrow::int32();
  if (type->id() == arrow::Type::LIST) return arrow::list(WithoutNullType(type->field(0)->type()));
  if (type->id() != arrow::Type::STRUCT) return type;
  arrow::FieldVector fields = type->fields();
  for (auto& field : fields) field = field->WithType(WithoutNullType(field->type()));
  return arrow::struct_(fields);
}

std::shared_ptr<arrow::Array> ArrayOf(const Expressions& literals) {
  arrow::ArrayVector cells;
  for (const ExpressionRef& value : literals) {
    cells.push_back(OrFail({}, FromArrow(arrow::MakeArrayFromScalar(*value->literal, 1))));
  }
  return OrFail({}, FromArrow(arrow::Concatenate(cells)));
}

}  // namespace

Binder::Nesting::Nesting(Binder& binder, Span span) : binder_(binder) {
  if (binder.depth_ == kMaxNesting) FailTooDeep(span);
  if (--binder.budget_ < 0) {
    Fail(span, "the query is too large once its aliases are written out; use a subquery for them");
  }
  ++binder.depth_;
}

void Binder::ReplaceNullType(Relation& result) {
  std::vector<TypeRef> types;
  for (const ColumnId id : result.ids()) types.push_back(WithoutNullType(columns().type(id)));
  CastColumns(result, types, {});
}

Relation Binder::BindDefinition(const Definition& table) {
  if (const auto* error = std::get_if<absl::Status>(&table.value)) throw QueryError({}, *error);
  if (const auto* node = std::get_if<TableNode>(&table.value)) return Given(*node);
  if (const auto* files = std::get_if<ReadRequest>(&table.value)) return BindFiles(*files, {});
  if (const auto* reshaped = std::get_if<Reshaped>(&table.value)) return BindReshaped(*reshaped);
  const auto& text = std::get<QueryText>(table.value);
  budget_ += 8 * (text.query->span.end - text.query->span.begin);
  Relation relation;
  const absl::Status status =
      Catch(text.script->text, [&] { relation = BindQuery(*text.query, {.text = &text}); });
  if (!status.ok()) throw QueryError({}, status);
  return relation;
}

Relation Binder::BindOnce(const Definition& table) {
  if (!shared_.contains(&table)) shared_.emplace(&table, Share(BindDefinition(table)));
  return Read(shared_.at(&table));
}

Relation Binder::BindReshaped(const Reshaped& table) {
  const Nesting nesting(*this, {});
  Relation relation = BindOnce(*table.input);
  arrow::FieldVector fields;
  Expressions old;
  for (const auto& [name, id] : std::exchange(relation.columns, {})) {
    fields.push_back(arrow::field(name, columns().type(id)));
    old.push_back(columns().Ref(id));
  }
  const std::vector<NamedExpression> chosen = OrFail({}, table.reshape(arrow::Schema(fields)));
  Expressions values;
  for (const NamedExpression& column : chosen) values.push_back(Substitute(column.value, old));
  const ColumnIds ids = AddColumns(values, columns(), relation.plan);
  for (size_t i = 0; i < ids.size(); ++i) relation.columns.push_back({chosen[i].name, ids[i]});
  return relation;
}

Relation Binder::BindQuery(const Query& query, const Environment& environment) {
  const Nesting nesting(*this, query.span);
  WithClause with = {query.with, {}, environment};
  Environment inner = environment;
  if (!query.with.empty()) {
    for (const CommonTable& table : query.with) {
      with.index.emplace(Lower(table.name.table), with.index.size());
    }
    inner.with = &with;
    inner.visible = query.with.size();
  }
  if (const auto* rows = std::get_if<ValueRows>(&query.body)) return BindValues(*rows, inner);
  if (const auto* set = std::get_if<SetOperation>(&query.body))
    return BindSetOperation(*set, inner);
  return BindSelect(*this, *std::get<Select*>(query.body), inner);
}

const SharedRelation& Binder::BindShared(const Query& query, const Environment& environment) {
  if (const auto found = shared_.find(&query); found != shared_.end()) return found->second;
  return shared_.emplace(&query, Share(BindQuery(query, environment))).first->second;
}

SharedRelation Binder::Share(Relation relation) {
  SharedRelation shared = {&query_.shared.emplace_back(std::move(relation.plan), relation.ids()),
                           {}};
  for (const NamedColumn& column : relation.columns) shared.names.push_back(column.name);
  return shared;
}

Relation Binder::Read(const SharedRelation& shared) {
  Relation relation;
  for (const auto& [name, source] : std::views::zip(shared.names, shared.plan->columns)) {
    relation.columns.push_back({name, columns().Add(name, columns().type(source))});
  }
  relation.plan = MakePlan(op::Read{shared.plan, relation.ids()});
  return relation;
}

Relation Binder::Given(TableNode table) {
  Relation relation;
  for (const auto& field : table.schema->fields()) {
    relation.columns.push_back({field->name(), columns().Add(field->name(), field->type())});
  }
  relation.plan = MakePlan(op::Given{std::move(table), relation.ids()});
  return relation;
}

PlanPtr Binder::OneRow() {
  if (!one_row_.has_value()) {
    const auto row =
        arrow::Table::Make(arrow::schema(arrow::FieldVector{}), arrow::ArrayVector{}, 1);
    one_row_ = OrFail({}, Values("Values (1 row)", context_, *row));
  }
  return Given(*one_row_).plan;
}

std::optional<int64_t> Binder::BindInteger(const Expr& value, std::string_view what,
                                           const Environment& environment) {
  const Scope none;
  const ExpressionRef bound =
      OrFail(value.span,
             Cast(Block(*this, environment, none).Bind(value, {.place = what}), arrow::int64()));
  if (!IsLiteral(bound)) {
    Fail(value.span, absl::StrCat(what, " must be a constant that is a whole number"));
  }
  if (!bound->literal->is_valid) return std::nullopt;
  return static_cast<const arrow::Int64Scalar&>(*bound->literal).value;
}

Relation Binder::BindValues(const ValueRows& rows, const Environment& environment) {
  const Scope none;
  Block block(*this, environment, none);
  std::vector<Expressions> cells(rows[0].size());  // By column.
  for (const Exprs& row : rows) {
    if (row.size() != cells.size()) {
      Fail(row[0]->span,
           absl::StrCat("this row has ", row.size(), " values, and the first has ", cells.size()));
    }
    for (size_t i = 0; i < row.size(); ++i)
      cells[i].push_back(block.Bind(*row[i], {.place = "VALUES"}));
  }
  bool constant = true;
  arrow::FieldVector fields;
  for (size_t i = 0; i < cells.size(); ++i) {
    const TypeRef type = OrFail(rows[0][i]->span, CommonType(cells[i], Unify::kToMerge));
    fields.push_back(arrow::field(absl::StrCat("col", i), type));
    for (size_t row = 0; row < rows.size(); ++row) {
      cells[i][row] = OrFail(rows[row][i]->span, Cast(cells[i][row], type));
      constant &= IsLiteral(cells[i][row]);
    }
  }
  if (constant) {
    arrow::ArrayVector arrays;
    for (const Expressions& column : cells) arrays.push_back(ArrayOf(column));
    const std::string label =
        absl::StrCat("Values (", rows.size(), rows.size() == 1 ? " row)" : " rows)");
    return Given(
        OrFail({}, Values(label, context_, *arrow::Table::Make(arrow::schema(fields), arrays))));
  }
  std::vector<Relation> operands(rows.size());
  for (size_t row = 0; row < rows.size(); ++row) {
    Expressions values;
    for (const Expressions& column : cells) values.push_back(column[row]);
    block.ForgetSubqueriesExcept({});
    operands[row].plan = OneRow();
    const ColumnIds ids = block.Compute(values, operands[row].plan);
    for (size_t i = 0; i < ids.size(); ++i)
      operands[row].columns.push_back({fields[i]->name(), ids[i]});
  }
  return Concatenate(std::move(operands));
}

Relation Binder::BindSetOperation(const SetOperation& operation, const Environment& environment) {
  using enum SetOperation::Kind;
  std::vector<Relation> operands;
  for (const Query* query : operation.operands) {
    const size_t width = operands.emplace_back(BindQuery(*query, environment)).columns.size();
    if (!operation.by_name && width != operands[0].columns.size()) {
      Fail(query->span, absl::StrCat("this query has ", width, " columns, and the first has ",
                                     operands[0].columns.size()));
    }
  }
  if (operation.by_name) AlignNames(operands);
  AlignTypes(operands, operation.operands.back()->span);
  Relation result;
  if (operation.kind == kUnionAll || operation.kind == kUnion) {
    result = Concatenate(std::move(operands));
  } else {
    op::Join join = {.kind = operation.kind == kExcept ? JoinKind::kAnti : JoinKind::kSemi};
    for (const auto [left, right] : std::views::zip(operands[0].ids(), operands[1].ids())) {
      join.conditions.push_back(
          OrFail({}, Call("is_not_distinct_from", {columns().Ref(left), columns().Ref(right)})));
    }
    result = {MakePlan(std::move(join), std::move(operands[0].plan), std::move(operands[1].plan)),
              std::move(operands[0].columns)};
  }
  if (operation.kind != kUnionAll) {
    result.plan = MakePlan(op::Aggregate{.keys = result.ids()}, std::move(result.plan));
  }
  return result;
}

void Binder::AlignNames(std::vector<Relation>& operands) {
  std::vector<std::string> names;
  absl::flat_hash_map<std::string, size_t> position;
  for (Relation& operand : operands) {
    MakeNamesUnique(operand.columns);
    for (const auto& [name, id] : operand.columns) {
      if (position.emplace(absl::AsciiStrToLower(name), names.size()).second) names.push_back(name);
    }
  }
  for (Relation& operand : operands) {
    Expressions values(names.size(), Literal(arrow::MakeNullScalar(arrow::null())));
    for (const auto& [name, id] : std::exchange(operand.columns, {})) {
      values[position[absl::AsciiStrToLower(name)]] = columns().Ref(id);
    }
    const ColumnIds ids = AddColumns(values, columns(), operand.plan);
    for (size_t i = 0; i < ids.size(); ++i) operand.columns.push_back({names[i], ids[i]});
  }
}

void Binder::AlignTypes(std::vector<Relation>& operands, Span span) {
  std::vector<TypeRef> types;
  for (size_t i = 0; i < operands[0].columns.size(); ++i) {
    Expressions values;
    for (const Relation& operand : operands) values.push_back(columns().Ref(operand.columns[i].id));
    absl::StatusOr<TypeRef> type = CommonType(values, Unify::kToMerge);
    const auto is_text = [](const auto& value) { return value->type->id() == arrow::Type::STRING; };
    if (!type.ok() && std::ranges::any_of(values, is_text)) type = arrow::utf8();
    if (!type.ok()) {
      FailOverTypes(span, Annotate(type.status(), "column " + operands[0].columns[i].name));
    }
    types.push_back(*type);
  }
  for (Relation& operand : operands) CastColumns(operand, types, span);
}

void Binder::CastColumns(Relation& relation, const std::vector<TypeRef>& types, Span span) {
  Expressions values;
  for (const auto& [column, type] : std::views::zip(relation.columns, types)) {
    values.push_back(OrFail(span, Cast(columns().Ref(column.id), type)));
  }
  const ColumnIds ids = AddColumns(values, columns(), relation.plan);
  for (size_t i = 0; i < ids.size(); ++i) relation.columns[i].id = ids[i];
}

Relation Binder::Concatenate(std::vector<Relation> operands) {
  Relation result;
  for (const auto& [name, id] : operands[0].columns) {
    result.columns.push_back({name, columns().Add(name, columns().type(id))});
  }
  op::Union all = {.columns = result.ids()};
  std::vector<PlanPtr> inputs;
  for (Relation& operand : operands) {
    all.sources.push_back(operand.ids());
    inputs.push_back(std::move(operand.plan));
  }
  result.plan = MakePlan(std::move(all), std::move(inputs));
  return result;
}

}  // namespace weir::sql
