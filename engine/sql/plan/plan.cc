#include "engine/sql/plan/plan.h"

#include <algorithm>

#include "absl/functional/overload.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "engine/sql/syntax/error.h"

namespace weir::sql {
namespace {

constexpr int kMaxHeight = 4000;

void AddYielded(const Plan& plan, ColumnSet& out) {
  const auto add = [&](const ColumnIds& ids) { out.insert(ids.begin(), ids.end()); };
  const auto add_results = [&](const auto& pairs) {
    for (const auto& [id, definition] : pairs) out.insert(id);
  };
  size_t passed = plan.inputs.size();
  std::visit(absl::Overload{
                 [&](const op::Scan& scan) { add(scan.columns); },
                 [&](const op::Given& given) { add(given.columns); },
                 [&](const op::Read& read) { add(read.columns); },
                 [&](const op::Compute& compute) { add_results(compute.columns); },
                 [&](const op::Window& window) { add_results(window.calls); },
                 [&](const op::Unnest& unnest) { add(unnest.elements); },
                 [&](const op::Aggregate& aggregate) {
                   add(aggregate.keys);
                   add_results(aggregate.calls);
                   passed = 0;
                 },
                 [&](const op::Union& all) {
                   add(all.columns);
                   passed = 0;
                 },
                 [](const auto& /*adds_none*/) {},
             },
             plan.op);
  for (size_t i = 0; i < passed; ++i) AddYielded(*plan.inputs[i], out);
}

}  // namespace

PlanPtr MakePlan(Plan::Operator op, std::vector<PlanPtr> inputs) {
  auto plan = std::make_unique<Plan>(std::move(op), std::move(inputs));
  if (const auto* read = plan->As<op::Read>(); read != nullptr && read->shared->plan != nullptr) {
    plan->height = read->shared->plan->height + 1;
  }
  for (const PlanPtr& input : plan->inputs) {
    plan->height = std::max(plan->height, input->height + 1);
  }
  if (plan->height > kMaxHeight) {
    Fail({}, absl::StrCat("the query needs more than ", kMaxHeight,
                          " operators in a row; write a part of it to files first"));
  }
  return plan;
}

PlanPtr MakePlan(Plan::Operator op, PlanPtr input, PlanPtr second) {
  std::vector<PlanPtr> inputs;
  if (input != nullptr) inputs.push_back(std::move(input));
  if (second != nullptr) inputs.push_back(std::move(second));
  return MakePlan(std::move(op), std::move(inputs));
}

PlanPtr MakeFilter(Expressions conditions, PlanPtr input) {
  if (conditions.empty()) return input;
  return MakePlan(op::Filter{std::move(conditions)}, std::move(input));
}

ColumnSet YieldedColumns(const Plan& plan) {
  ColumnSet columns;
  AddYielded(plan, columns);
  return columns;
}

bool HasOneRow(Plan& plan) {
  if (plan.As<op::Compute>() != nullptr) return HasOneRow(*plan.inputs[0]);
  if (const auto* read = plan.As<op::Read>()) return HasOneRow(*read->shared->plan);
  const auto* aggregate = plan.As<op::Aggregate>();
  return aggregate != nullptr && aggregate->keys.empty();
}

bool IsComparison(const ExpressionRef& test) {
  return test->kind == Expression::Kind::kCall &&
         std::ranges::contains(kComparisons, test->function);
}

Expressions ImpliedByKeys(const Expressions& conditions, Columns& columns) {
  constexpr size_t kMostImplied = 1000;
  absl::flat_hash_map<ColumnId, ColumnIds> equals;
  Expressions tests;
  for (const ExpressionRef& test : conditions) {
    if (!IsComparison(test) && !IsCall(test, "in")) continue;
    const Expressions& operands = test->arguments;
    if (!IsColumn(operands[0])) continue;
    if (std::all_of(operands.begin() + 1, operands.end(), IsLiteral)) {
      tests.push_back(test);
    } else if (IsCall(test, "=") && IsColumn(operands[1]) &&
               operands[0]->type->Equals(*operands[1]->type)) {
      equals[operands[0]->column].push_back(operands[1]->column);
      equals[operands[1]->column].push_back(operands[0]->column);
    }
  }
  if (equals.empty()) return {};
  const size_t given = tests.size();
  ExpressionSet known(tests.begin(), tests.end());
  for (size_t i = 0; i < tests.size() && tests.size() < given + kMostImplied; ++i) {
    for (const ColumnId other : equals[tests[i]->arguments[0]->column]) {
      ExpressionRef copy = columns.Replace(tests[i], [&](ColumnId) { return columns.Ref(other); });
      if (known.insert(copy).second) tests.push_back(std::move(copy));
    }
  }
  return {tests.begin() + given, tests.end()};
}

std::optional<Equality> AsEquality(const ExpressionRef& condition) {
  const bool nulls_match = IsCall(condition, "is_not_distinct_from");
  if (!nulls_match && !IsCall(condition, "=")) return std::nullopt;
  return Equality{condition->arguments[0], condition->arguments[1], nulls_match};
}

ColumnIds Relation::ids() const {
  ColumnIds ids;
  for (const NamedColumn& column : columns) ids.push_back(column.id);
  return ids;
}

}  // namespace weir::sql
