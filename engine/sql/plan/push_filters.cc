// A test that may fail, such as a cast, must not meet rows that the query as written would have
// dropped before it. So it passes only operators that keep every row, and never overtakes another
// test.

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "arrow/scalar.h"
#include "arrow/type.h"
#include "engine/sql/plan/plan.h"

namespace weir::sql {
namespace {

bool MentionsOnly(const ExpressionRef& test, const ColumnSet& columns) {
  return std::ranges::all_of(ColumnsOf(test), [&](ColumnId id) { return columns.contains(id); });
}

// Whether `test` cannot be true when all of `columns` are null.
bool RejectsNulls(const ExpressionRef& test, const ColumnSet& columns) {
  const auto becomes_null = [&](ExpressionRef value) {
    while (IsCall(value, "cast")) value = value->arguments[0];
    return IsColumn(value) && columns.contains(value->column);
  };
  if (IsComparison(test)) return std::ranges::any_of(test->arguments, becomes_null);
  if (IsCall(test, "in")) return becomes_null(test->arguments[0]);
  return IsCall(test, "not") && IsCall(test->arguments[0], "is_null") &&
         becomes_null(test->arguments[0]->arguments[0]);
}

// What every branch of an OR demands can be tested by itself, and may be a join's key.
void AddImplied(const ExpressionRef& test, Expressions& out) {
  if (!IsCall(test, "or")) return;
  Expressions common = Conjuncts(test->arguments[0]);
  for (const ExpressionRef& branch : test->arguments) {
    if (common.empty()) return;
    const Expressions parts = Conjuncts(branch);
    const ExpressionSet present(parts.begin(), parts.end());
    std::erase_if(common, [&](const ExpressionRef& part) {
      return !present.contains(part) || MayFail(*part);
    });
  }
  out.append_range(common);
}

Expressions Simplified(const Expressions& conditions) {
  Expressions tests;
  for (const ExpressionRef& condition : conditions) {
    for (const ExpressionRef& test : Conjuncts(condition)) {
      if (IsLiteral(test) && test->literal->Equals(arrow::BooleanScalar(true))) continue;
      AddImplied(test, tests);
      tests.push_back(test);
    }
  }
  ExpressionSet seen;
  std::erase_if(tests, [&](const ExpressionRef& test) { return !seen.insert(test).second; });
  return tests;
}

void AddHints(const ExpressionRef& test, op::Scan& scan) {
  using enum ScanHint::Test;
  constexpr std::array kTests = {kEqual, kNotEqual, kLess, kAtMost, kGreater, kAtLeast};
  constexpr std::array kMirrored = {kEqual, kNotEqual, kGreater, kAtLeast, kLess, kAtMost};
  const auto add = [&](const ExpressionRef& column, ScanHint::Test kind,
                       const ExpressionRef& value) {
    if (IsColumn(column) && IsLiteral(value) && value->literal->is_valid &&
        value->type->Equals(*column->type)) {
      // A scan's columns are numbered in a row.
      scan.hints.push_back({column->column - scan.columns[0], kind, value->literal});
    }
  };
  const Expressions& arguments = test->arguments;
  if (IsComparison(test)) {
    const size_t which = std::ranges::find(kComparisons, test->function) - kComparisons.begin();
    add(arguments[0], kTests[which], arguments[1]);
    add(arguments[1], kMirrored[which], arguments[0]);
  } else if (IsCall(test, "in") && std::all_of(arguments.begin() + 1, arguments.end(), IsLiteral)) {
    for (const auto& [function, kind] : {std::pair("least", kAtLeast), {"greatest", kAtMost}}) {
      const auto bound = Call(function, {arguments.begin() + 1, arguments.end()});
      if (bound.ok()) add(arguments[0], kind, *bound);
    }
  }
}

// Where the tests that reach an operator go.
struct Routes {
  Expressions held;
  std::vector<Expressions> passed;  // By input.
};

class Router {
 public:
  Router(Columns& columns, Plan& plan, Expressions tests) : columns_(columns), plan_(plan) {
    routes_.held = std::move(tests);
    routes_.passed.resize(plan.inputs.size());
  }

  Routes Route() && {
    std::visit(*this, plan_.op);
    return std::move(routes_);
  }

  void operator()(op::Scan& scan) {
    for (const ExpressionRef& test : routes_.held) AddHints(test, scan);
  }

  void operator()(op::Compute& compute) {
    if (routes_.held.empty()) return;
    const absl::flat_hash_map<ColumnId, ExpressionRef> definitions(compute.columns.begin(),
                                                                   compute.columns.end());
    Pass(routes_.held, 0, true, [&](const ExpressionRef& test) -> ExpressionRef {
      // Copies of a definition are computed again, and copies of copies would multiply.
      constexpr int64_t kMostNodes = 32;
      bool copies = false;
      ExpressionRef below = columns_.Replace(test, [&](ColumnId id) -> ExpressionRef {
        const auto found = definitions.find(id);
        if (found == definitions.end()) return nullptr;
        copies |= !found->second->arguments.empty();
        return found->second;
      });
      return !copies || below->size <= kMostNodes ? below : nullptr;
    });
  }

  void operator()(op::Aggregate& aggregate) {
    if (!aggregate.keys.empty()) PassOnKeys(aggregate.keys);
  }

  void operator()(op::Window& window) { PassOnKeys(window.partition); }

  void operator()(op::Sort& sort) {
    if (!sort.limit.has_value()) routes_.passed[0] = std::exchange(routes_.held, {});
  }

  void operator()(op::Unnest& /*unnest*/) {
    if (!routes_.held.empty()) PassOn(routes_.held, 0, false, YieldedColumns(*plan_.inputs[0]));
  }

  void operator()(op::Union& all) {
    absl::flat_hash_map<ColumnId, size_t> position;
    for (const ColumnId id : all.columns) position.emplace(id, position.size());
    for (const ExpressionRef& test : std::exchange(routes_.held, {})) {
      for (size_t i = 0; i < all.sources.size(); ++i) {
        routes_.passed[i].push_back(columns_.Replace(
            test, [&](ColumnId id) { return columns_.Ref(all.sources[i][position.at(id)]); }));
      }
    }
  }

  void operator()(op::Join& join) {
    using enum JoinKind;
    if (join.kind == kInner || join.kind == kFull) return;
    const ColumnSet left = YieldedColumns(*plan_.inputs[0]);
    const ColumnSet right = YieldedColumns(*plan_.inputs[1]);
    const size_t kept = join.kind == kRight ? 1 : 0;
    PassOn(routes_.held, kept, join.kind == kLeft || join.kind == kRight, kept == 0 ? left : right);
    join.conditions = Simplified(join.conditions);
    Expressions known = join.conditions;
    known.append_range(routes_.passed[kept]);
    Expressions implied = ImpliedByKeys(known, columns_);
    PassOn(implied, 1 - kept, false, kept == 0 ? right : left);
    PassOn(join.conditions, 1 - kept, false, kept == 0 ? right : left);
    if (join.kind == kSemi) PassOn(join.conditions, 0, false, left);
  }

  template <typename Other>
  void operator()(Other& /*holds_all*/) {}

 private:
  // Moves from `tests` those that `below` can restate for the input.
  void Pass(Expressions& tests, size_t input, bool keeps_every_row,
            absl::FunctionRef<ExpressionRef(const ExpressionRef&)> below) {
    for (const ExpressionRef& test : std::exchange(tests, {})) {
      ExpressionRef moved = below(test);
      if (moved != nullptr && ((keeps_every_row && tests.empty()) || !MayFail(*moved))) {
        routes_.passed[input].push_back(std::move(moved));
      } else {
        tests.push_back(test);
      }
    }
  }

  void PassOn(Expressions& tests, size_t input, bool keeps_every_row, const ColumnSet& columns) {
    Pass(tests, input, keeps_every_row,
         [&](const ExpressionRef& test) { return MentionsOnly(test, columns) ? test : nullptr; });
  }

  void PassOnKeys(const ColumnIds& keys) {
    PassOn(routes_.held, 0, true, ColumnSet(keys.begin(), keys.end()));
  }

  Columns& columns_;
  Plan& plan_;
  Routes routes_;
};

// An outer join need not add rows that `tests` would drop.
void NarrowOuterJoin(Plan& plan, const Expressions& tests) {
  using enum JoinKind;
  JoinKind& kind = plan.As<op::Join>()->kind;
  if (tests.empty() || (kind != kLeft && kind != kRight && kind != kFull)) return;
  const auto needs_side = [&](size_t side) {
    const ColumnSet columns = YieldedColumns(*plan.inputs[side]);
    return std::ranges::any_of(tests,
                               [&](const auto& test) { return RejectsNulls(test, columns); });
  };
  const bool keeps_left = kind != kRight && !needs_side(1);
  const bool keeps_right = kind != kLeft && !needs_side(0);
  kind = keeps_left ? (keeps_right ? kFull : kLeft) : (keeps_right ? kRight : kInner);
}

PlanPtr Inline(const op::Read& read, const Columns& columns) {
  op::Compute renaming;
  for (const auto [id, source] : std::views::zip(read.columns, read.shared->columns)) {
    renaming.columns.emplace_back(id, columns.Ref(source));
  }
  return MakePlan(std::move(renaming), std::move(read.shared->plan));
}

// Apart from Push(), so that the frames of its recursion are small.
[[gnu::noinline]] Routes Rewrite(PlanPtr& plan, Expressions tests, Columns& columns) {
  while (auto* filter = plan->As<op::Filter>()) {
    tests.insert_range(tests.begin(), filter->conditions);
    plan = std::move(plan->inputs[0]);
  }
  tests = Simplified(tests);
  if (const auto* read = plan->As<op::Read>(); read != nullptr && read->shared->readers == 1) {
    plan = Inline(*read, columns);
  }
  if (auto* join = plan->As<op::Join>(); join != nullptr && !join->ordered) {
    NarrowOuterJoin(*plan, tests);
    if (join->kind == JoinKind::kInner) {
      join->conditions = Simplified(join->conditions);
      plan = OrderJoins(std::move(plan), std::exchange(tests, {}), columns);
    }
  }
  return Router(columns, *plan, std::move(tests)).Route();
}

void Push(PlanPtr& plan, Expressions tests, Columns& columns) {
  Routes routes = Rewrite(plan, std::move(tests), columns);
  for (size_t i = 0; i < plan->inputs.size(); ++i) {
    Push(plan->inputs[i], std::move(routes.passed[i]), columns);
  }
  plan = MakeFilter(std::move(routes.held), std::move(plan));
}

void CountReaders(Plan& plan) {
  if (const auto* read = plan.As<op::Read>(); read != nullptr && read->shared->readers++ == 0) {
    CountReaders(*read->shared->plan);
  }
  for (const PlanPtr& input : plan.inputs) CountReaders(*input);
}

}  // namespace

void PushFilters(QueryPlan& query) {
  CountReaders(*query.result.plan);
  Push(query.result.plan, {}, query.columns);
  for (SharedPlan& shared : query.shared) {
    if (shared.readers > 1) Push(shared.plan, {}, query.columns);
  }
}

}  // namespace weir::sql
