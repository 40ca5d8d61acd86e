#pragma once

// Turns a query's syntax into a logical plan: finds what each name means, and each value's type.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/node_hash_map.h"
#include "absl/time/clock.h"
#include "engine/sql/bind/definition.h"
#include "engine/sql/bind/scope.h"
#include "engine/sql/bind/sources.h"
#include "engine/sql/plan/plan.h"

namespace weir::sql {

struct WithClause;

// The names that a query can see.
struct Environment {
  const QueryText* text = nullptr;
  WithClause* with = nullptr;
  size_t visible = 0;  // How many of its tables.
  // The columns of the queries around this one, which it must not use.
  const Scope* outer_columns = nullptr;
  const Environment* outer = nullptr;

  Environment Inside(const Scope& scope) const { return {text, with, visible, &scope, this}; }
};

struct WithClause {
  const std::vector<CommonTable>& tables;
  absl::flat_hash_map<std::string, size_t> index;
  Environment around;
};

// The rows of a FROM clause.
struct Input {
  PlanPtr plan;
  Scope scope;
};

struct SharedRelation {
  SharedPlan* plan;
  std::vector<std::string> names;
};

// Throws a QueryError at a fault in the query.
class Binder {
 public:
  // Counts a level of recursion, for as long as it lives.
  class Nesting {
   public:
    Nesting(Binder& binder, Span span);
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;
    ~Nesting() { --binder_.depth_; }

   private:
    Binder& binder_;
  };

  Binder(Context& context, Sources& sources, QueryPlan& query)
      : context_(context), sources_(sources), query_(query) {}

  QueryPlan& query() { return query_; }
  Columns& columns() { return query_.columns; }
  absl::Time now() const { return now_; }

  Relation BindDefinition(const Definition& table);
  // With INTEGER, inside lists and structs too.
  void ReplaceNullType(Relation& result);

  Input BindFrom(const std::vector<const FromItem*>& items, const Environment& environment);
  // Binds `query` only the first time.
  const SharedRelation& BindShared(const Query& query, const Environment& environment);
  SharedRelation Share(Relation relation);
  Relation Read(const SharedRelation& shared);

  // A value that needs no table. `what` is its place, such as "LIMIT". A null gives nothing.
  std::optional<int64_t> BindInteger(const Expr& value, std::string_view what,
                                     const Environment& environment);

 private:
  // bind_query.cc
  Relation BindOnce(const Definition& table);
  Relation BindReshaped(const Reshaped& table);
  Relation BindQuery(const Query& query, const Environment& environment);
  Relation BindSetOperation(const SetOperation& operation, const Environment& environment);
  Relation BindValues(const ValueRows& rows, const Environment& environment);
  // Casts the operands' columns to the types that they share.
  void AlignTypes(std::vector<Relation>& operands, Span span);
  void AlignNames(std::vector<Relation>& operands);
  void CastColumns(Relation& relation, const std::vector<TypeRef>& types, Span span);
  Relation Concatenate(std::vector<Relation> operands);
  Relation Given(TableNode table);
  PlanPtr OneRow();

  // bind_from.cc
  Input BindItem(const FromItem& item, const Environment& environment);
  Input BindLeaf(const FromItem& item, const Environment& environment);
  Input Join(Input left, const FromItem& right, const FromItem* join,
             const Environment& environment);
  Input JoinInputs(Input left, Input right, const FromItem& join, const Environment& environment);
  Input BindUnnest(Input input, const FromItem& call, const Environment& environment);
  Relation BindName(const Name& name, const Environment& environment);
  Relation BindFiles(ReadRequest request, Span span);
  Relation BindRange(const FromItem& call, const Environment& environment);

  Context& context_;
  Sources& sources_;
  QueryPlan& query_;
  absl::node_hash_map<const void*, SharedRelation> shared_;  // By Query or Definition.
  std::optional<TableNode> one_row_;
  const absl::Time now_ = absl::Now();
  int depth_ = 0;
  int64_t budget_ = 300'000;  // Of levels entered. It grows with each query's text.
};

Relation BindSelect(Binder& binder, const Select& select, const Environment& environment);

}  // namespace weir::sql
