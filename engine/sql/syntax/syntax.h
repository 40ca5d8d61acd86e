#pragma once

// A script as it was written. Its nodes point at each other, and the Script owns them all.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "engine/formats/types.h"
#include "engine/sql/syntax/error.h"

namespace weir::sql {

struct Expr;
struct Query;
using Exprs = std::vector<const Expr*>;

// Of expressions and queries inside each other.
inline constexpr int kMaxNesting = 1000;
[[noreturn]] void FailTooDeep(Span span);

struct Name {
  std::string text;  // Empty if none was given.
  Span span;
};
using Names = std::vector<Name>;
std::string Lower(const Name& name);
// `kind` is "function", say. The advice is given if no candidate is near.
[[noreturn]] void FailUnknown(const Name& name, std::string_view kind,
                              const std::vector<std::string_view>& candidates,
                              std::string_view advice = "");

// Text with expressions in it, which would take quadratic time to spell out at each level.
using Spelling = std::vector<std::variant<std::string, const Expr*>>;

struct OrderItem {
  const Expr* value = nullptr;  // Null for ALL.
  std::optional<bool> descending;
  std::optional<bool> nulls_first;
};
using OrderBy = std::vector<OrderItem>;

struct FrameBound {
  enum class Side : uint8_t { kPreceding, kCurrent, kFollowing };

  Side side = Side::kCurrent;
  const Expr* distance = nullptr;  // Null for UNBOUNDED.
};

struct Frame {
  Span span;
  bool by_rows = false;
  FrameBound first;
  FrameBound last;
};

struct WindowSpec {
  Name base;  // A window of the WINDOW clause.
  Exprs partition;
  OrderBy order;
  std::optional<Frame> frame;
};

// What only an aggregate or a window function may have.
struct CallClauses {
  bool distinct = false;
  OrderBy order;
  const Expr* filter = nullptr;
  std::optional<WindowSpec> over;
};

struct Expr {
  enum class Kind : uint8_t {
    kNumber,
    kString,
    kBoolean,
    kNull,
    kColumn,    // `path`: perhaps a table, then a column, then its fields.
    kField,     // `path` names a field of a struct.
    kOperator,  // `text` is a function of expression.h, "between" or "[]".
    kFunction,  // `path` is its name as written, and `text` in lower case.
    kNamed,     // An argument: `path` => arguments[0].
    kCast,      // `text` is "cast" or "try_cast".
    kScalarQuery,
    kExists,
    kInQuery,
  };

  Kind kind = Kind::kNull;
  Span span;
  std::string text;
  Names path;
  Exprs arguments;
  TypeRef type;
  const Query* query = nullptr;
  const CallClauses* clauses = nullptr;  // Null if it has none.
  bool parenthesized = false;
  Spelling spelling;  // DuckDB's, which names a result's column.
};

struct SelectItem {
  Span span;
  const Expr* value = nullptr;  // For a star: null, or the table or struct before it.
  Name alias;
  bool star = false;
  std::vector<SelectItem> excluded;
  std::vector<SelectItem> replaced;
};
using SelectItems = std::vector<SelectItem>;

struct TableAlias {
  Name table;
  Names columns;
};

struct FromItem {
  enum class Kind : uint8_t { kTable, kFile, kFunction, kQuery, kJoin };
  enum class Join : uint8_t { kInner, kLeft, kRight, kFull, kSemi, kAnti };

  Kind kind = Kind::kTable;
  Span span;
  Name name;
  Exprs arguments;
  const Query* query = nullptr;
  TableAlias alias;
  bool keeps_names = false;  // Even those that repeat.

  Join join = Join::kInner;
  const FromItem* left = nullptr;
  const FromItem* right = nullptr;
  const Expr* on = nullptr;
  Names shared;  // USING.
  bool natural = false;
};

struct Modifiers {
  OrderBy order;
  const Expr* limit = nullptr;
  const Expr* offset = nullptr;
};

struct Select {
  bool distinct = false;
  Exprs distinct_on;
  SelectItems items;
  std::vector<const FromItem*> from;
  const Expr* where = nullptr;
  bool group_by_all = false;
  std::optional<Exprs> group_by;
  const Expr* having = nullptr;
  std::vector<std::pair<Name, WindowSpec>> windows;
  const Expr* qualify = nullptr;
  std::optional<Modifiers> modifiers;
};

struct SetOperation {
  enum class Kind : uint8_t { kUnionAll, kUnion, kExcept, kIntersect };

  Kind kind = Kind::kUnionAll;
  bool by_name = false;
  std::vector<const Query*> operands = {};
};

using ValueRows = std::vector<Exprs>;

struct CommonTable {
  TableAlias name;
  const Query* query = nullptr;
};

struct Query {
  Span span;
  std::vector<CommonTable> with;
  std::variant<SetOperation, ValueRows, Select*> body;
};

struct CopyOption {
  Name name;
  Names values;
};

struct Statement {
  enum class Kind : uint8_t { kQuery, kDescribe, kCopy };
  enum class Explain : uint8_t { kNo, kPlan, kAnalyze };

  Kind kind = Kind::kQuery;
  Explain explain = Explain::kNo;
  const Query* query = nullptr;
  Name path;  // Of COPY.
  std::vector<CopyOption> options;
};

struct Script {
  std::string text;
  std::vector<Statement> statements;
  // What FROM clauses mention that no WITH defines, in order and perhaps repeated.
  Names tables;
  std::vector<const FromItem*> from_items;
  std::vector<std::shared_ptr<const void>> nodes;
};

// Both throw a QueryError.
std::shared_ptr<const Script> Parse(std::string text);
TypeRef ParseType(std::string text);

// The functions that give the date or the time at which a query runs.
inline constexpr std::string_view kClocks[] = {"current_date", "today", "current_timestamp", "now"};
bool IsClock(std::string_view function);

// The name of a result's column that has no alias.
std::string ColumnName(const Expr& value);

}  // namespace weir::sql
