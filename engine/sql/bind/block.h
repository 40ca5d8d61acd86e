#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/bind/binder.h"

namespace weir::sql {

// One column of a SELECT list, after its stars are expanded.
struct Output {
  Name name;
  bool aliased = false;
  const Expr* value = nullptr;  // Null if it is `column`.
  ColumnId column = 0;
  std::optional<std::string> field = {};  // It is only this field of the value.
};

// What an expression may contain, in its place.
struct Rules {
  static constexpr size_t kAll = std::numeric_limits<size_t>::max();

  std::string_view place;
  bool aggregates = false;  // Then a column must be a key of GROUP BY, if there are groups.
  bool windows = false;
  bool unnests = false;
  size_t aliases = 0;            // How many outputs it may name, where no column has that name.
  bool prefers_aliases = false;  // To columns that are not keys.
};

// Binds the expressions of one SELECT, or of a clause that stands alone. An aggregate, a window, an
// UNNEST or a subquery is bound as a column that does not exist yet: the methods that take a plan
// add the operators that make it.
class Block {
 public:
  // The arguments outlive it.
  Block(Binder& binder, const Environment& environment, const Scope& scope,
        const Select* select = nullptr)
      : binder_(binder),
        columns_(binder.columns()),
        environment_(environment),
        scope_(scope),
        select_(select) {}

  // bind_expression.cc
  void AddOutput(Output output);
  const std::vector<Output>& outputs() const { return outputs_; }
  std::optional<size_t> FindAlias(const Name& name, size_t among = Rules::kAll) const;

  ExpressionRef Bind(const Expr& value, const Rules& rules);
  ExpressionRef BindCondition(const Expr& value, const Rules& rules);
  ExpressionRef BindOutput(size_t index, Rules rules);

  // bind_aggregate.cc
  // What is bound afterwards uses these keys, wherever aggregates are allowed.
  void GroupBy(const Expressions& keys, PlanPtr& plan);
  // Whether something bound so far used a column outside aggregates and keys, or had these.
  size_t loose_columns() const { return loose_.size(); }
  size_t calls_bound() const { return calls_bound_; }
  bool has_aggregates() const { return !aggregates_.empty(); }
  void Aggregate(PlanPtr& plan);
  void Windows(PlanPtr& plan);
  void Unnests(PlanPtr& plan);

  // subqueries.cc
  // The columns that hold `values`.
  ColumnIds Compute(const Expressions& values, PlanPtr& plan);
  void Filter(const ExpressionRef& condition, PlanPtr& plan);
  bool HasSubquery(const ExpressionRef& value) const;
  // Makes the subqueries of a join's condition columns of its inputs.
  void AttachToSides(const ExpressionRef& condition, PlanPtr& left, PlanPtr& right);
  // Says that the plan no longer has the columns of other subqueries.
  void ForgetSubqueriesExcept(const ColumnIds& kept) { attached_ = {kept.begin(), kept.end()}; }

 private:
  struct Ordering {
    Expressions values;
    std::vector<SortKey> keys;  // Their columns are not set yet.
  };
  struct PendingCall {
    ColumnId result = 0;
    Span span;
    WindowCall call;  // Likewise.
    Expressions arguments;
    ExpressionRef filter;
    Expressions partition;
    Ordering order;
  };
  struct PendingUnnest {
    ColumnId element;
    ExpressionRef list;
  };
  struct Subquery {
    Expr::Kind kind;
    Span span;
    const SharedRelation* rows;
    ExpressionRef operand;  // Of IN.
  };

  // bind_expression.cc
  ExpressionRef BindNode(const Expr& value, const Rules& rules);
  ExpressionRef BindPath(const Expr& value, const Rules& rules);
  ExpressionRef BindWholeRow(const Name& table, const Rules& rules);
  [[noreturn]] void FailUnknownColumn(const Expr& value, const Rules& rules) const;
  ExpressionRef UseColumn(ColumnId id, const Name& name, const Rules& rules);
  ExpressionRef BindFunction(const Expr& call, const Rules& rules);
  ExpressionRef BindOperator(const Expr& call, const Rules& rules);
  Expressions BindAll(const Exprs& values, const Rules& rules);
  // One column for all that have the same `tag` and `parts`, and whether it is new.
  std::pair<ColumnId, bool> Intern(std::string tag, Expressions parts, const Expr& syntax,
                                   TypeRef type);

  // bind_aggregate.cc
  // The key that equals `value`, or else `value`. `loose` is from before it was bound.
  ExpressionRef AsKey(ExpressionRef value, size_t loose);
  ExpressionRef BindAggregate(const Expr& call, const Rules& rules);
  ExpressionRef BindWindow(const Expr& call, const Rules& rules);
  ExpressionRef BindUnnest(const Expr& call, const Rules& rules);
  Ordering BindOrder(const OrderBy& order, const Rules& rules);
  WindowSpec ResolveWindow(WindowSpec window) const;
  WindowFrame BindFrame(const Frame& frame);
  // Computes what `calls` read, and sets their columns. Returns each one's partition.
  std::vector<ColumnIds> ComputeInputs(std::vector<PendingCall>& calls, PlanPtr& plan);

  // subqueries.cc
  ExpressionRef BindSubquery(const Expr& value, const Rules& rules);
  void Attach(const ExpressionRef& value, PlanPtr& plan);
  void AttachOneRow(ColumnId id, const Subquery& subquery, PlanPtr& plan);
  void AttachMembership(ColumnId id, const Subquery& subquery, PlanPtr& plan);

  Binder& binder_;
  Columns& columns_;
  const Environment& environment_;
  const Scope& scope_;
  const Select* const select_;

  std::vector<Output> outputs_;
  absl::flat_hash_map<std::string, std::vector<size_t>> aliases_;

  ColumnIds keys_;
  ColumnSet is_key_;
  ExpressionMap<ColumnId> computed_keys_;
  absl::flat_hash_map<ColumnId, ExpressionRef> key_definitions_;
  Names loose_;

  ExpressionMap<ColumnId> interned_;
  size_t calls_bound_ = 0;
  std::vector<PendingCall> aggregates_;
  std::vector<PendingCall> windows_;
  std::vector<std::vector<PendingUnnest>> unnests_;  // By how many others they contain.
  absl::flat_hash_map<ColumnId, size_t> unnest_level_;
  absl::flat_hash_map<std::string_view, const Query*> query_by_text_;
  absl::flat_hash_map<ColumnId, Subquery> subqueries_;
  ColumnSet attached_;
};

// The columns that hold `values`, which have no subquery.
ColumnIds AddColumns(const Expressions& values, Columns& columns, PlanPtr& plan);
// A test that only the first row of each partition passes.
ExpressionRef IsFirstRow(const ColumnIds& partition, const std::vector<SortKey>& order,
                         Columns& columns, PlanPtr& plan);
// Fails unless it is a list or NULL.
ExpressionRef AsList(ExpressionRef value, Span span);
SortKey KeyOf(const OrderItem& item, ColumnId column);

}  // namespace weir::sql
