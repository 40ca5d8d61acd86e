// Tables are joined in the order in which they were written, except that those with a key between
// them go first. So a cross product comes last, and only if no key could replace it.

#include <algorithm>
#include <tuple>
#include <utility>

#include "engine/sql/plan/plan.h"

namespace weir::sql {
namespace {

using Indexes = std::vector<size_t>;

class JoinOrder {
 public:
  JoinOrder(PlanPtr joins, const Expressions& conditions, Columns& columns) {
    Expressions all;
    Flatten(std::move(joins), all);
    all.append_range(conditions);
    all.append_range(ImpliedByKeys(all, columns));
    absl::flat_hash_map<ColumnId, size_t> owner;
    for (size_t i = 0; i < parts_.size(); ++i) {
      for (const ColumnId id : YieldedColumns(*parts_[i])) owner[id] = i;
      one_row_.push_back(HasOneRow(*parts_[i]));
      part_of_.push_back(i);
    }
    const auto tables_of = [&](const ExpressionRef& value) {
      Indexes tables;
      for (const ColumnId id : ColumnsOf(value)) tables.push_back(owner.at(id));
      return Parts(tables);
    };
    for (const ExpressionRef& condition : all) {
      for (const ExpressionRef& value : Conjuncts(condition)) {
        Test& test = tests_.emplace_back(value, tables_of(value));
        if (const std::optional<Equality> equality = AsEquality(value)) {
          test.left = tables_of(equality->left);
          test.right = tables_of(equality->right);
        }
      }
    }
  }

  PlanPtr Build() && {
    const Expressions last = FilterTables();
    for (size_t joins = 1; joins < parts_.size(); ++joins) {
      const auto [first, second] = ChoosePair();
      Merge(first, second);
    }
    parts_[0]->As<op::Join>()->conditions.append_range(last);
    return std::move(parts_[0]);
  }

 private:
  struct Test {
    ExpressionRef value;
    Indexes tables;
    Indexes left;  // The tables on each side of an equality.
    Indexes right;
  };

  void Flatten(PlanPtr plan, Expressions& conditions) {
    const auto* join = plan->As<op::Join>();
    if (join == nullptr || join->kind != JoinKind::kInner) return parts_.push_back(std::move(plan));
    for (PlanPtr& input : plan->inputs) Flatten(std::move(input), conditions);
    conditions.append_range(join->conditions);
  }

  // The parts that `tables` are now in, in order.
  Indexes Parts(Indexes tables) const {
    for (size_t& table : tables) table = part_of_[table];
    std::ranges::sort(tables);
    tables.erase(std::ranges::unique(tables).begin(), tables.end());
    return tables;
  }

  // Applies the tests of one table to it. Returns those that may fail, which wait for the joins to
  // drop rows: unless a later test of two tables may fail too, and so may rely on them.
  Expressions FilterTables() {
    std::vector<bool> guards(parts_.size());
    std::vector<Expressions> filters(parts_.size());
    Expressions last;
    for (auto test = tests_.rbegin(); test != tests_.rend(); ++test) {
      const bool may_fail = MayFail(*test->value);
      if (test->tables.size() > 1) {
        for (const size_t table : test->tables) guards[table] = guards[table] || may_fail;
      } else {
        const size_t table = test->tables.empty() ? 0 : test->tables[0];
        (may_fail && !guards[table] ? last : filters[table]).push_back(test->value);
      }
    }
    std::erase_if(tests_, [](const Test& test) { return test.tables.size() <= 1; });
    for (size_t i = 0; i < parts_.size(); ++i) {
      parts_[i] = MakeFilter({filters[i].rbegin(), filters[i].rend()}, std::move(parts_[i]));
    }
    std::ranges::reverse(last);
    return last;
  }

  std::pair<size_t, size_t> ChoosePair() const {
    enum Rank : uint8_t { kWithOneRow, kByKey, kTowardKey, kByTest, kCross };
    const auto other = std::ranges::find_if(part_of_, [](size_t part) { return part != 0; });
    std::tuple<Rank, size_t, size_t> best = {kCross, 0, *other};
    const auto consider = [&](Rank rank, const Indexes& parts) {
      if (parts.size() < 2) return;
      if (one_row_[parts[0]] || one_row_[parts[1]]) rank = kWithOneRow;
      best = std::min(best, {rank, parts[0], parts[1]});
    };
    for (const Test& test : tests_) {
      const Indexes parts = Parts(test.tables);
      const Indexes left = Parts(test.left);
      const Indexes right = Parts(test.right);
      if (left.empty() || right.empty() || left.size() + right.size() > parts.size()) {
        consider(kByTest, parts);
      } else if (parts.size() == 2) {
        consider(kByKey, parts);
      } else {
        consider(kTowardKey, left);
        consider(kTowardKey, right);
      }
    }
    return {std::get<1>(best), std::get<2>(best)};
  }

  void Merge(size_t first, size_t second) {
    std::ranges::replace(part_of_, second, first);
    one_row_[first] = one_row_[first] && one_row_[second];
    op::Join join = {.ordered = true};
    std::erase_if(tests_, [&](const Test& test) {
      const bool ready =
          std::ranges::all_of(test.tables, [&](size_t table) { return part_of_[table] == first; });
      if (ready) join.conditions.push_back(test.value);
      return ready;
    });
    parts_[first] = MakePlan(std::move(join), std::move(parts_[first]), std::move(parts_[second]));
  }

  std::vector<PlanPtr> parts_;  // Each stands at the place of its first table.
  std::vector<bool> one_row_;
  Indexes part_of_;  // By table.
  std::vector<Test> tests_;
};

}  // namespace

PlanPtr OrderJoins(PlanPtr joins, const Expressions& conditions, Columns& columns) {
  return JoinOrder(std::move(joins), conditions, columns).Build();
}

}  // namespace weir::sql
