// A subquery becomes a join, so that it is as distributed as the query around it.

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/scalar.h"
#include "arrow/type.h"
#include "engine/sql/bind/block.h"

namespace weir::sql {
namespace {

using enum Expr::Kind;

ExpressionRef Apply(std::string_view function, Expressions arguments) {
  return OrFail({}, Call(function, std::move(arguments)));
}

ExpressionRef Count(int64_t number) {
  return Literal(std::make_shared<arrow::Int64Scalar>(number));
}

ExpressionRef Truth(std::optional<bool> value) {
  return Literal(value.has_value() ? std::make_shared<arrow::BooleanScalar>(*value)
                                   : std::make_shared<arrow::BooleanScalar>());
}

}  // namespace

ColumnIds AddColumns(const Expressions& values, Columns& columns, PlanPtr& plan) {
  ColumnIds ids;
  op::Compute compute;
  ExpressionMap<ColumnId> computed;
  for (const ExpressionRef& value : values) {
    if (IsColumn(value)) {
      ids.push_back(value->column);
      continue;
    }
    const auto [entry, added] = computed.emplace(value, 0);
    if (added) {
      entry->second = columns.Add(columns.Describe(value), value->type);
      compute.columns.emplace_back(entry->second, value);
    }
    ids.push_back(entry->second);
  }
  if (!compute.columns.empty()) plan = MakePlan(std::move(compute), std::move(plan));
  return ids;
}

ExpressionRef Block::BindSubquery(const Expr& value, const Rules& rules) {
  // A key of GROUP BY may be written again in the SELECT list.
  const Span span = value.query->span;
  const std::string_view text = environment_.text->script->text;
  const Query* query =
      query_by_text_.emplace(text.substr(span.begin, span.end - span.begin), value.query)
          .first->second;
  Subquery subquery = {value.kind, value.span,
                       &binder_.BindShared(*query, environment_.Inside(scope_)), nullptr};
  const ColumnIds& results = subquery.rows->plan->columns;
  if (value.kind != kExists && results.size() != 1) {
    Fail(span, absl::StrCat("this subquery must have one column, and has ", results.size()));
  }
  Expressions parts;
  if (value.kind == kInQuery) {
    const ExpressionRef operand = Bind(*value.arguments[0], rules);
    const TypeRef type =
        OrFail(value.span, CommonType({operand, columns_.Ref(results[0])}, Unify::kToCompare));
    parts.push_back(subquery.operand = OrFail(value.span, Cast(operand, type)));
  }
  const auto [id, added] = Intern(
      absl::StrCat("subquery ", std::to_underlying(value.kind), " ", query->span.begin), parts,
      value, value.kind == kScalarQuery ? columns_.type(results[0]) : arrow::boolean());
  if (added) subqueries_.emplace(id, std::move(subquery));
  return columns_.Ref(id);
}

bool Block::HasSubquery(const ExpressionRef& value) const {
  return std::ranges::any_of(ColumnsOf(value),
                             [&](ColumnId id) { return subqueries_.contains(id); });
}

ColumnIds Block::Compute(const Expressions& values, PlanPtr& plan) {
  for (const ExpressionRef& value : values) Attach(value, plan);
  return AddColumns(values, columns_, plan);
}

void Block::Filter(const ExpressionRef& condition, PlanPtr& plan) {
  // IN goes last, so that nothing parts the tables of FROM from the tests that join them.
  const auto is_membership = [&](ColumnId id) {
    return subqueries_.contains(id) && !attached_.contains(id) &&
           subqueries_.at(id).kind == kInQuery;
  };
  Expressions early;
  Expressions late;
  for (const ExpressionRef& test : Conjuncts(condition)) {
    const std::optional<Equality> sides = AsEquality(test);
    const bool may_join =
        sides && !ColumnsOf(sides->left).empty() && !ColumnsOf(sides->right).empty();
    const bool guarded = !late.empty() && !may_join && MayFail(*test);
    (guarded || std::ranges::any_of(ColumnsOf(test), is_membership) ? late : early).push_back(test);
  }
  for (const ExpressionRef& test : early) Attach(test, plan);
  plan = MakeFilter(std::move(early), std::move(plan));
  for (const ExpressionRef& test : late) {
    if (!IsColumn(test) || !is_membership(test->column)) {
      Attach(test, plan);
      if (plan->As<op::Filter>() == nullptr) plan = MakePlan(op::Filter{}, std::move(plan));
      plan->As<op::Filter>()->conditions.push_back(test);
      continue;
    }
    const Subquery& subquery = subqueries_.at(test->column);
    Attach(subquery.operand, plan);
    Relation rows = binder_.Read(*subquery.rows);
    const ExpressionRef candidate =
        OrFail(subquery.span, Cast(columns_.Ref(rows.columns[0].id), subquery.operand->type));
    plan = MakePlan(op::Join{JoinKind::kSemi, {Apply("=", {subquery.operand, candidate})}},
                    std::move(plan), std::move(rows.plan));
  }
}

void Block::AttachToSides(const ExpressionRef& condition, PlanPtr& left, PlanPtr& right) {
  for (const ColumnId id : ColumnsOf(condition)) {
    if (!subqueries_.contains(id) || attached_.contains(id)) continue;
    const Subquery& subquery = subqueries_.at(id);
    PlanPtr* side = &left;
    if (subquery.kind == kInQuery) {
      AttachToSides(subquery.operand, left, right);
      const auto has_operand = [&](const Plan& plan) {
        const ColumnSet yielded = YieldedColumns(plan);
        return std::ranges::all_of(ColumnsOf(subquery.operand),
                                   [&](ColumnId used) { return yielded.contains(used); });
      };
      if (!has_operand(*left)) side = &right;
      if (!has_operand(**side)) {
        Unsupported(subquery.span, "IN (subquery) on values from both sides of this kind of join");
      }
    }
    Attach(columns_.Ref(id), *side);
  }
}

void Block::Attach(const ExpressionRef& value, PlanPtr& plan) {
  if (subqueries_.empty()) return;
  for (const ColumnId id : ColumnsOf(value)) {
    const auto found = subqueries_.find(id);
    if (found == subqueries_.end() || !attached_.insert(id).second) continue;
    if (found->second.kind == kInQuery) {
      AttachMembership(id, found->second, plan);
    } else {
      AttachOneRow(id, found->second, plan);
    }
  }
}

void Block::AttachOneRow(ColumnId id, const Subquery& subquery, PlanPtr& plan) {
  Relation rows = binder_.Read(*subquery.rows);
  if (subquery.kind == kScalarQuery && HasOneRow(*subquery.rows->plan->plan)) {
    rows.plan =
        MakePlan(op::Compute{{{id, columns_.Ref(rows.columns[0].id)}}}, std::move(rows.plan));
    plan = MakePlan(op::Join{}, std::move(plan), std::move(rows.plan));
    return;
  }
  const ColumnId count = columns_.Add("count(*)", arrow::int64());
  op::Aggregate summary = {.calls = {{count, {.function = "count"}}}};
  ExpressionRef value = Apply(">", {columns_.Ref(count), Count(0)});
  if (subquery.kind == kScalarQuery) {
    const ColumnId first =
        columns_.Add(absl::StrCat("first(", rows.columns[0].name, ")"), columns_.type(id));
    summary.calls.push_back({first, {.function = "first", .arguments = rows.ids()}});
    const std::string complaint = absl::StrCat("the subquery ", columns_.name(id),
                                               " is used as one value, and has several rows");
    value = Apply("case", {Apply(">", {columns_.Ref(count), Count(1)}),
                           Apply("error", {StringLiteral(complaint)}), columns_.Ref(first)});
  }
  rows.plan = MakePlan(op::Limit{.count = subquery.kind == kExists ? 1 : 2}, std::move(rows.plan));
  rows.plan = MakePlan(std::move(summary), std::move(rows.plan));
  rows.plan = MakePlan(op::Compute{{{id, value}}}, std::move(rows.plan));
  plan = MakePlan(op::Join{}, std::move(plan), std::move(rows.plan));
}

// A value that is not found gives false only if there is no candidate, or no null on either side.
void Block::AttachMembership(ColumnId id, const Subquery& subquery, PlanPtr& plan) {
  const ExpressionRef operand = columns_.Ref(Compute({subquery.operand}, plan)[0]);
  Relation rows = binder_.Read(*subquery.rows);
  const ExpressionRef cast =
      OrFail(subquery.span, Cast(columns_.Ref(rows.columns[0].id), operand->type));
  rows.columns[0].id = AddColumns({cast}, columns_, rows.plan)[0];
  rows.plan = MakePlan(op::Aggregate{.keys = rows.ids()}, std::move(rows.plan));
  const SharedRelation candidates = binder_.Share(std::move(rows));

  Relation matches = binder_.Read(candidates);
  const ExpressionRef match = columns_.Ref(matches.columns[0].id);
  plan = MakePlan(op::Join{JoinKind::kLeft, {Apply("=", {operand, match})}}, std::move(plan),
                  std::move(matches.plan));

  Relation counted = binder_.Read(candidates);
  const ColumnId all = columns_.Add("candidates", arrow::int64());
  const ColumnId valid = columns_.Add("valid_candidates", arrow::int64());
  op::Aggregate summary = {.calls = {{all, {.function = "count"}},
                                     {valid, {.function = "count", .arguments = counted.ids()}}}};
  plan =
      MakePlan(op::Join{}, std::move(plan), MakePlan(std::move(summary), std::move(counted.plan)));

  const ExpressionRef unknown = Apply(
      "or", {Apply("is_null", {operand}), Apply(">", {columns_.Ref(all), columns_.Ref(valid)})});
  const ExpressionRef value =
      Apply("case", {Apply("not", {Apply("is_null", {match})}), Truth(true),
                     Apply("=", {columns_.Ref(all), Count(0)}), Truth(false), unknown,
                     Truth(std::nullopt), Truth(false)});
  plan = MakePlan(op::Compute{{{id, value}}}, std::move(plan));
}

}  // namespace weir::sql
