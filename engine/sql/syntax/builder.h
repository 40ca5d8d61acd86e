#pragma once

// What the grammar's actions call. It reduces SQL's many forms to few kinds of node, and keeps
// their spelling. Nothing here recurses, so no depth of nesting can exhaust the stack.

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/sql/syntax/syntax.h"
#include "engine/sql/syntax/types.h"

namespace weir::sql {

class Builder {
 public:
  explicit Builder(Script& script) : script_(script) {}

  Script& script() { return script_; }
  const TypeRef& lone_type() const { return lone_type_; }
  void set_lone_type(TypeRef type) { lone_type_ = std::move(type); }

  template <typename Node>
  Node* New(Node node) {
    const auto owned = std::make_shared<Node>(std::move(node));
    script_.nodes.push_back(owned);
    if constexpr (std::is_same_v<Node, FromItem>) script_.from_items.push_back(owned.get());
    return owned.get();
  }

  // Queries.
  Query* AllOf(const FromItem* table);
  Query* Combine(SetOperation operation, Query* left, const Query* right, Span span);
  Query* Modify(Query* query, Modifiers modifiers, Span span);
  Query* With(std::vector<CommonTable> tables, Query* query, Span span);
  FromItem* NamedTable(Name name);
  FromItem* Join(const FromItem* left, FromItem::Join join, const FromItem* right, Span span);
  static SelectItem ModifyStar(SelectItem star, const Name& word, SelectItems items);
  static Frame MakeFrame(const Name& unit, FrameBound first, FrameBound last, Span span);
  static FrameBound MakeBound(const Expr* distance, const Name& word);

  // Values.
  Expr* Number(const Name& digits);
  Expr* String(const Name& text);
  Expr* Boolean(const Name& word);
  Expr* Null(Span span);
  Expr* Column(const Name& name);
  Expr* Interval(const Expr* count, const Name& unit, Span span);
  Expr* List(const Exprs& elements, bool as_array, Span span);
  Expr* Row(const Expr* first, Exprs rest, Span span);
  Expr* Subquery(Expr::Kind kind, const Query* query, Span span);

  // Operators.
  Expr* Unary(std::string_view symbol, Expr* operand, Span span);
  Expr* Binary(std::string_view symbol, const Expr* left, const Expr* right, Span span);
  Expr* Connect(std::string_view word, Expr* left, const Expr* right, Span span);
  Expr* Not(Expr* operand, Span span);
  Expr* NotIf(bool negated, Expr* test) { return negated ? Not(test, test->span) : test; }
  Expr* IsNull(const Expr* operand, bool negated, Span span);
  Expr* IsTruth(const Expr* operand, bool negated, const Name& truth, Span span);
  Expr* IsSame(const Expr* left, const Expr* right, bool negated, Span span);
  Expr* Between(const Expr* operand, const Expr* low, const Expr* high, Span span);
  Expr* In(const Expr* operand, const Exprs& candidates, Span span);
  Expr* InQuery(const Expr* operand, const Query* query, Span span);
  Expr* Quantified(const Expr* operand, const Name& symbol, bool all, const Query* query,
                   Span span);
  Expr* Like(const Expr* text, const Name& word, const Expr* pattern, const Expr* escape,
             Span span);
  Expr* Matches(const Expr* text, const Expr* pattern, Span span);
  Expr* Cast(std::string function, const Expr* operand, const TypeSyntax& type, Span span);
  Expr* Case(const Expr* operand, Exprs whens, const Expr* otherwise, Span span);
  Expr* Field(Expr* operand, const Name& name, Span span);
  Expr* Subscript(const Expr* operand, const Expr* index, Span span);
  Expr* Slice(const Expr* operand, const Expr* first, const Expr* last, Span span);

  // Calls.
  Expr* Function(const Name& name, const Exprs& arguments, CallClauses clauses, Span span,
                 std::string_view schema = "");
  Expr* Method(const Expr* operand, const Name& name, const Exprs& arguments, Span span);
  Expr* Named(const Name& name, const Expr* value, Span span);
  Expr* DatePart(const Name& part);
  Expr* Trim(const Name& side, Exprs arguments, const Expr* characters, Span span);

 private:
  Expr* Leaf(Expr::Kind kind, const Name& text, std::string spelling);
  Expr* Operator(std::string_view function, Exprs arguments, Span span, Spelling spelling);
  // SELECT * FROM (query).
  Query* Wrap(const Query* query);

  Script& script_;
  TypeRef lone_type_;
};

}  // namespace weir::sql
