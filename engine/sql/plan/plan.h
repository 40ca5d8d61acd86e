#pragma once

// The logical plan of a query. Every column number in it is a ColumnId.

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "engine/sql/plan/columns.h"
#include "engine/table/files.h"
#include "engine/table/operators.h"

namespace weir::sql {

struct Plan;
using PlanPtr = std::unique_ptr<Plan>;

// Rows that any number of places may read: those of a WITH table, say.
struct SharedPlan {
  PlanPtr plan;
  ColumnIds columns;
  int readers = 0;
};

// An operator yields its input's columns and those that it adds, unless it says otherwise.
namespace op {

struct Scan {
  std::string name;
  std::shared_ptr<const TableSource> source;
  ColumnIds columns;
  std::vector<ScanHint> hints;
};
struct Given {
  TableNode table;
  ColumnIds columns;
};
struct Read {
  SharedPlan* shared;
  ColumnIds columns;
};
struct Filter {
  Expressions conditions;  // Each sees only rows that passed those before it.
};
struct Compute {
  std::vector<std::pair<ColumnId, ExpressionRef>> columns;
};
// Yields only its keys and results.
struct Aggregate {
  ColumnIds keys;
  std::vector<std::pair<ColumnId, AggregateCall>> calls;
};
struct Window {
  ColumnIds partition;
  std::vector<SortKey> order;
  std::vector<std::pair<ColumnId, WindowCall>> calls;
};
struct Join {
  JoinKind kind = JoinKind::kInner;
  Expressions conditions;
  bool ordered = false;  // By OrderJoins().
};
struct Sort {
  std::vector<SortKey> keys;
  std::optional<int64_t> limit;
};
struct Limit {
  int64_t offset = 0;
  std::optional<int64_t> count;
};
struct Unnest {
  ColumnIds lists;
  ColumnIds elements;
};
// Yields only `columns`.
struct Union {
  ColumnIds columns;
  std::vector<ColumnIds> sources;  // By input.
};

}  // namespace op

struct Plan {
  using Operator =
      std::variant<op::Scan, op::Given, op::Read, op::Filter, op::Compute, op::Aggregate,
                   op::Window, op::Join, op::Sort, op::Limit, op::Unnest, op::Union>;

  template <typename Op>
  Op* As() {
    return std::get_if<Op>(&op);
  }

  Operator op;
  std::vector<PlanPtr> inputs;
  int height = 1;
  ColumnSet wanted;  // By its reader, once pruned. It may name columns from elsewhere too.
};

// These fail if the plan gets so high that walking it could exhaust the stack.
PlanPtr MakePlan(Plan::Operator op, std::vector<PlanPtr> inputs);
PlanPtr MakePlan(Plan::Operator op, PlanPtr input = nullptr, PlanPtr second = nullptr);
// Returns `input` if there is no condition.
PlanPtr MakeFilter(Expressions conditions, PlanPtr input);

ColumnSet YieldedColumns(const Plan& plan);
// Whether it is sure to.
bool HasOneRow(Plan& plan);

inline constexpr std::array<std::string_view, 6> kComparisons = {"=", "<>", "<", "<=", ">", ">="};
bool IsComparison(const ExpressionRef& test);
// From `a = b` and `a < 5` follows `b < 5`.
Expressions ImpliedByKeys(const Expressions& conditions, Columns& columns);

// The two sides of a test that a hash join can make.
struct Equality {
  ExpressionRef left;
  ExpressionRef right;
  bool nulls_match;
};
std::optional<Equality> AsEquality(const ExpressionRef& condition);

struct NamedColumn {
  std::string name;
  ColumnId id;
};

struct Relation {
  ColumnIds ids() const;

  PlanPtr plan;
  std::vector<NamedColumn> columns;
};

struct QueryPlan {
  Columns columns;
  std::deque<SharedPlan> shared;  // Each reads only earlier ones.
  Relation result;
  bool shows_types = false;  // It calls typeof().
  bool stops_early = false;  // It has a LIMIT with no order.
};

// Moves each filter as near to the files as it can go, and orders joins.
void PushFilters(QueryPlan& query);
// `joins` is a tree of inner joins, whose rows must also pass `conditions`.
PlanPtr OrderJoins(PlanPtr joins, const Expressions& conditions, Columns& columns);
// Drops what the result does not need, and sets Plan::wanted.
void PruneColumns(QueryPlan& query);
// REQUIRES: it is pruned.
TableNode Lower(QueryPlan& query);

}  // namespace weir::sql
