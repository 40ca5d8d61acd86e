#include "engine/sql/syntax/builder.h"

#include <algorithm>
#include <array>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/sql/syntax/spelling.h"

namespace weir::sql {
namespace {

using enum Expr::Kind;

std::string_view CanonicalSymbol(std::string_view symbol) {
  return symbol == "!=" ? "<>" : symbol == "==" ? "=" : symbol == "**" ? "^" : symbol;
}

// Empty for what is not a comparison.
std::string_view OppositeComparison(std::string_view symbol) {
  constexpr std::array<std::string_view, 6> kPairs = {"=", "<>", "<", ">=", ">", "<="};
  const auto* found = std::ranges::find(kPairs, symbol);
  return found == kPairs.end() ? "" : kPairs[(found - kPairs.begin()) ^ 1];
}

std::string SameWords(bool negated) {
  return negated ? " IS DISTINCT FROM " : " IS NOT DISTINCT FROM ";
}

bool IsWord(const Expr& value, std::string_view word) {
  return value.kind == kColumn && value.path.size() == 1 && Lower(value.path[0]) == word;
}

std::string Singular(const Name& unit) {
  const std::string lower = Lower(unit);
  return lower == "centuries" ? "century" : std::string(absl::StripSuffix(lower, "s"));
}

}  // namespace

Query* Builder::AllOf(const FromItem* table) {
  Select* select = New(Select{.items = {{.span = table->span, .star = true}}, .from = {table}});
  return New(Query{.span = table->span, .body = select});
}

Query* Builder::Wrap(const Query* query) {
  return AllOf(New(FromItem{
      .kind = FromItem::Kind::kQuery, .span = query->span, .query = query, .keeps_names = true}));
}

Query* Builder::Combine(SetOperation operation, Query* left, const Query* right, Span span) {
  using enum SetOperation::Kind;
  auto* chain = std::get_if<SetOperation>(&left->body);
  if (chain != nullptr && left->with.empty() && chain->kind == operation.kind &&
      chain->by_name == operation.by_name && (chain->kind == kUnionAll || chain->kind == kUnion)) {
    chain->operands.push_back(right);
    left->span = span;
    return left;
  }
  operation.operands = {left, right};
  return New(Query{.span = span, .body = std::move(operation)});
}

Query* Builder::Modify(Query* query, Modifiers modifiers, Span span) {
  Select* const* select = std::get_if<Select*>(&query->body);
  if (select == nullptr || (*select)->modifiers.has_value()) query = Wrap(query);
  std::get<Select*>(query->body)->modifiers = std::move(modifiers);
  query->span = span;
  return query;
}

Query* Builder::With(std::vector<CommonTable> tables, Query* query, Span span) {
  absl::flat_hash_map<std::string, size_t> defined_at;
  for (const auto& [alias, definition] : tables) {
    if (!defined_at.emplace(Lower(alias.table), definition->span.end).second) {
      Fail(alias.table.span, absl::StrCat("WITH defines ", alias.table.text, " twice"));
    }
  }
  Names& mentions = script_.tables;
  const auto inside = std::ranges::partition_point(
      mentions, [&](const Name& mention) { return mention.span.begin < span.begin; });
  const auto is_defined = [&](const Name& mention) {
    const auto found = defined_at.find(Lower(mention));
    return found != defined_at.end() && found->second <= mention.span.begin;
  };
  mentions.erase(std::remove_if(inside, mentions.end(), is_defined), mentions.end());

  if (!query->with.empty()) query = Wrap(query);
  query->with = std::move(tables);
  query->span = span;
  return query;
}

FromItem* Builder::NamedTable(Name name) {
  // A name with a dot is a file's.
  const bool file = name.text.contains('.');
  if (!file) script_.tables.push_back(name);
  return New(FromItem{.kind = file ? FromItem::Kind::kFile : FromItem::Kind::kTable,
                      .span = name.span,
                      .name = std::move(name)});
}

FromItem* Builder::Join(const FromItem* left, FromItem::Join join, const FromItem* right,
                        Span span) {
  return New(FromItem{
      .kind = FromItem::Kind::kJoin, .span = span, .join = join, .left = left, .right = right});
}

SelectItem Builder::ModifyStar(SelectItem star, const Name& word, SelectItems items) {
  const bool excludes = Lower(word) == "exclude";
  if (Lower(word) == "rename") Unsupported(word.span, "RENAME");
  if (!excludes && Lower(word) != "replace") {
    Fail(word.span, absl::StrCat("syntax error at ", word.text,
                                 DidYouMean(word.text, {"FROM", "EXCLUDE", "REPLACE"})));
  }
  for (const SelectItem& item : items) {
    if (excludes && (item.star || item.value->kind != kColumn || !item.alias.text.empty())) {
      Fail(item.span, "EXCLUDE takes the names of columns");
    }
    if (!excludes && item.alias.text.empty()) Fail(item.span, "REPLACE takes `value AS column`");
  }
  (excludes ? star.excluded : star.replaced).append_range(items);
  return star;
}

Frame Builder::MakeFrame(const Name& unit, FrameBound first, FrameBound last, Span span) {
  using enum FrameBound::Side;
  if (Lower(unit) == "groups") Unsupported(unit.span, "a frame of GROUPS", "use ROWS");
  if (first.side > last.side || (first.side == kFollowing && first.distance == nullptr) ||
      (last.side == kPreceding && last.distance == nullptr)) {
    Fail(span, "this frame ends before it starts");
  }
  return {span, Lower(unit) == "rows", first, last};
}

FrameBound Builder::MakeBound(const Expr* distance, const Name& word) {
  using enum FrameBound::Side;
  const std::string side = Lower(word);
  if (side == "row" && IsWord(*distance, "current")) return {};
  if (side != "preceding" && side != "following") {
    Fail(word.span, "syntax error: expected PRECEDING, FOLLOWING or CURRENT ROW");
  }
  return {side == "preceding" ? kPreceding : kFollowing,
          IsWord(*distance, "unbounded") ? nullptr : distance};
}

Expr* Builder::Leaf(Expr::Kind kind, const Name& text, std::string spelling) {
  return New(
      Expr{.kind = kind, .span = text.span, .text = text.text, .spelling = {std::move(spelling)}});
}

Expr* Builder::Operator(std::string_view function, Exprs arguments, Span span, Spelling spelling) {
  return New(Expr{.kind = kOperator,
                  .span = span,
                  .text = std::string(function),
                  .arguments = std::move(arguments),
                  .spelling = std::move(spelling)});
}

Expr* Builder::Number(const Name& digits) {
  return Leaf(kNumber, digits, SpellNumber(digits.text));
}

Expr* Builder::String(const Name& text) { return Leaf(kString, text, QuoteString(text.text)); }

Expr* Builder::Boolean(const Name& word) {
  const std::string text = Lower(word);
  return Leaf(kBoolean, {text, word.span},
              absl::StrCat("CAST('", text.substr(0, 1), "' AS BOOLEAN)"));
}

Expr* Builder::Null(Span span) { return Leaf(kNull, {"", span}, "NULL"); }

Expr* Builder::Column(const Name& name) {
  Expr* column = Leaf(kColumn, name, QuoteName(name.text));
  column->path = {name};
  return column;
}

Expr* Builder::Interval(const Expr* count, const Name& unit, Span span) {
  const std::string one = Singular(unit);
  const auto cast = [&](const Expr* value, std::string type) {
    TypeSyntax target = NamedType({type, span}, {});
    target.spelling = std::move(type);
    return Cast("cast", value, target, span);
  };
  count = cast(count, "DOUBLE");
  if (one != "second" && one != "millisecond") {
    const bool small = one == "hour" || one == "minute" || one == "microsecond";
    count = cast(Function({"trunc", span}, {count}, {}, span), small ? "BIGINT" : "INTEGER");
  }
  return Function({one == "century" ? "to_centuries" : absl::StrCat("to_", one, "s"), unit.span},
                  {count}, {}, span);
}

Expr* Builder::List(const Exprs& elements, bool as_array, Span span) {
  Expr* list = Function({"list_value", span}, elements, {}, span, "main.");
  if (as_array) {
    list->spelling = {"(ARRAY["};
    SpellList(elements, list->spelling);
    list->spelling.emplace_back("])");
  }
  return list;
}

Expr* Builder::Row(const Expr* first, Exprs rest, Span span) {
  rest.insert(rest.begin(), first);
  Expr* row = Function({"row", span}, rest, {}, span, "main.");
  row->parenthesized = true;
  return row;
}

Expr* Builder::Subquery(Expr::Kind kind, const Query* query, Span span) {
  // A copy of each nested query would take quadratic memory.
  constexpr size_t kMostBytes = 1000;
  const size_t size = query->span.end - query->span.begin;
  const std::string text = size > kMostBytes ? "..." : script_.text.substr(query->span.begin, size);
  Expr* subquery =
      Leaf(kind, {"", span}, absl::StrCat(kind == kExists ? "EXISTS(" : "(", text, ")"));
  subquery->query = query;
  return subquery;
}

Expr* Builder::Unary(std::string_view symbol, Expr* operand, Span span) {
  if (symbol == "-" && operand->kind == kNumber) {
    for (std::string* text : {&operand->text, &std::get<std::string>(operand->spelling[0])}) {
      *text = text->starts_with('-') ? text->substr(1) : "-" + *text;
    }
    operand->span = span;
    return operand;
  }
  return Operator(symbol == "-" ? "negate" : symbol, {operand}, span,
                  {absl::StrCat(symbol, "("), operand, ")"});
}

Expr* Builder::Binary(std::string_view symbol, const Expr* left, const Expr* right, Span span) {
  const std::string_view function = CanonicalSymbol(symbol);
  const std::string_view shown = function == "<>" ? "!=" : function == "=" ? "=" : symbol;
  return Operator(function, {left, right}, span,
                  {"(", left, absl::StrCat(" ", shown, " "), right, ")"});
}

Expr* Builder::Connect(std::string_view word, Expr* left, const Expr* right, Span span) {
  const auto is_chain = [&](const Expr* value) {
    return value->kind == kOperator && value->text == word;
  };
  Expr* chain = is_chain(left) ? left : Operator(word, {left}, span, {"(", left, ")"});
  chain->span = span;
  chain->spelling.pop_back();
  for (const Expr* operand : is_chain(right) ? right->arguments : Exprs{right}) {
    chain->arguments.push_back(operand);
    chain->spelling.emplace_back(word == "or" ? " OR " : " AND ");
    chain->spelling.emplace_back(operand);
  }
  chain->spelling.emplace_back(")");
  return chain;
}

Expr* Builder::Not(Expr* operand, Span span) {
  Spelling spelling = {"(NOT ", operand, ")"};
  if (operand->kind == kOperator) {
    if (const std::string_view opposite = OppositeComparison(operand->text); !opposite.empty()) {
      return Binary(opposite, operand->arguments[0], operand->arguments[1], span);
    }
    for (const bool negated : {false, true}) {
      const Spelling& parts = operand->spelling;
      if (parts.size() == 5 && parts[2] == Spelling::value_type(SameWords(negated))) {
        return IsSame(std::get<const Expr*>(parts[1]), std::get<const Expr*>(parts[3]), !negated,
                      span);
      }
    }
    if (operand->text == "in") {
      spelling = operand->spelling;
      spelling[2] = " NOT IN (";
    }
  }
  return Operator("not", {operand}, span, std::move(spelling));
}

Expr* Builder::IsNull(const Expr* operand, bool negated, Span span) {
  Expr* test = NotIf(negated, Operator("is_null", {operand}, span, {}));
  test->spelling = {"(", operand, negated ? " IS NOT NULL)" : " IS NULL)"};
  return test;
}

Expr* Builder::IsTruth(const Expr* operand, bool negated, const Name& truth, Span span) {
  return IsSame(Cast("cast", operand, NamedType({"boolean", span}, {}), span),
                Leaf(kBoolean, {Lower(truth), truth.span}, Lower(truth)), negated, span);
}

Expr* Builder::IsSame(const Expr* left, const Expr* right, bool negated, Span span) {
  Expr* test = NotIf(negated, Operator("is_not_distinct_from", {left, right}, span, {}));
  test->spelling = {"(", left, SameWords(negated), right, ")"};
  return test;
}

Expr* Builder::Between(const Expr* operand, const Expr* low, const Expr* high, Span span) {
  return Operator("between", {operand, low, high}, span,
                  {"(", operand, " BETWEEN ", low, " AND ", high, ")"});
}

Expr* Builder::In(const Expr* operand, const Exprs& candidates, Span span) {
  Expr* test = Operator("in", {operand}, span, {"(", operand, " IN ("});
  test->arguments.append_range(candidates);
  SpellList(candidates, test->spelling);
  test->spelling.emplace_back("))");
  return test;
}

Expr* Builder::InQuery(const Expr* operand, const Query* query, Span span) {
  if (operand->kind == kFunction && operand->text == "row") {
    Unsupported(operand->span, "IN (subquery) on several columns",
                "use a SEMI JOIN or an ANTI JOIN");
  }
  Expr* test = Subquery(kInQuery, query, span);
  test->arguments = {operand};
  test->spelling = {"(", operand, " = ANY", test->spelling[0], ")"};
  return test;
}

Expr* Builder::Quantified(const Expr* operand, const Name& symbol, bool all, const Query* query,
                          Span span) {
  if (CanonicalSymbol(symbol.text) != (all ? "<>" : "=")) {
    Unsupported(symbol.span, absl::StrCat(symbol.text, all ? " ALL" : " ANY"),
                "compare with the subquery's min or max");
  }
  return NotIf(all, InQuery(operand, query, span));
}

Expr* Builder::Like(const Expr* text, const Name& word, const Expr* pattern, const Expr* escape,
                    Span span) {
  const std::string lower = Lower(word);
  const std::string_view function = absl::StripPrefix(lower, "not_");
  const bool negated = function != lower;
  Exprs arguments = {text, pattern};
  if (escape != nullptr) arguments.push_back(escape);
  Expr* test = NotIf(negated, Operator(function, arguments, span, {}));
  const std::string symbol =
      absl::StrCat(negated ? " !~~" : " ~~", function == "ilike" ? "* " : " ");
  test->spelling = escape != nullptr
                       ? SpellCall(absl::StrCat("main.", lower, "_escape"), arguments, {})
                       : Spelling{"(", text, symbol, pattern, ")"};
  return test;
}

Expr* Builder::Matches(const Expr* text, const Expr* pattern, Span span) {
  return Function({"regexp_full_match", span}, {text, pattern}, {}, span);
}

Expr* Builder::Cast(std::string function, const Expr* operand, const TypeSyntax& type, Span span) {
  Spelling spelling = {absl::AsciiStrToUpper(function) + "(", operand,
                       absl::StrCat(" AS ", type.spelling, ")")};
  return New(Expr{.kind = kCast,
                  .span = span,
                  .text = std::move(function),
                  .arguments = {operand},
                  .type = type.type,
                  .spelling = std::move(spelling)});
}

Expr* Builder::Case(const Expr* operand, Exprs whens, const Expr* otherwise, Span span) {
  Spelling spelling = {"CASE "};
  for (size_t i = 0; i < whens.size(); i += 2) {
    if (operand != nullptr) whens[i] = Binary("=", operand, whens[i], whens[i]->span);
    spelling.append_range(Spelling{" WHEN (", whens[i], ") THEN (", whens[i + 1], ")"});
  }
  whens.push_back(otherwise != nullptr ? otherwise : Null(span));
  spelling.append_range(Spelling{" ELSE ", whens.back(), " END"});
  return Operator("case", std::move(whens), span, std::move(spelling));
}

Expr* Builder::Field(Expr* operand, const Name& name, Span span) {
  if (operand->kind == kColumn && !operand->parenthesized) {
    operand->span = span;
    operand->path.push_back(name);
    operand->spelling.emplace_back("." + QuoteName(name.text));
    return operand;
  }
  return New(Expr{.kind = kField,
                  .span = span,
                  .path = {name},
                  .arguments = {operand},
                  .spelling = {"(", operand, ")." + QuoteName(name.text)}});
}

Expr* Builder::Subscript(const Expr* operand, const Expr* index, Span span) {
  return Operator("[]", {operand, index}, span, {operand, "[", index, "]"});
}

Expr* Builder::Slice(const Expr* operand, const Expr* first, const Expr* last, Span span) {
  const auto bound = [&](const Expr* given, const char* edge) {
    return given != nullptr ? given : Leaf(kNumber, {edge, span}, "");
  };
  first = bound(first, "1");
  last = bound(last, "-1");
  return Operator("list_slice", {operand, first, last}, span,
                  {operand, "[", first, ":", last, "]"});
}

Expr* Builder::Function(const Name& name, const Exprs& arguments, CallClauses clauses, Span span,
                        std::string_view schema) {
  const std::string function = Lower(name);
  const bool plain = !clauses.distinct && clauses.order.empty() && clauses.filter == nullptr &&
                     !clauses.over.has_value();
  if (function == "if" && arguments.size() == 3 && plain) {
    return Case(nullptr, {arguments[0], arguments[1]}, arguments[2], span);
  }
  std::string shown = absl::StrCat(schema, clauses.over ? function : QuoteName(function));
  if (function == "coalesce" || function == "ifnull") shown = "COALESCE";
  if (function == "count" && arguments.empty() && !clauses.over) shown = "count_star";
  Spelling spelling = SpellCall(std::move(shown), arguments, clauses);
  return New(Expr{.kind = kFunction,
                  .span = span,
                  .text = function,
                  .path = {name},
                  .arguments = arguments,
                  .clauses = plain ? nullptr : New(std::move(clauses)),
                  .spelling = std::move(spelling)});
}

Expr* Builder::Method(const Expr* operand, const Name& name, const Exprs& arguments, Span span) {
  Expr* call = Function(name, arguments, {}, span);
  call->arguments.insert(call->arguments.begin(), operand);
  call->spelling.insert(call->spelling.begin(), {operand, "."});
  return call;
}

Expr* Builder::Named(const Name& name, const Expr* value, Span span) {
  return New(Expr{.kind = kNamed,
                  .span = span,
                  .path = {name},
                  .arguments = {value},
                  .spelling = {QuoteName(name.text) + " := ", value}});
}

Expr* Builder::DatePart(const Name& part) {
  constexpr std::array<std::string_view, 8> kKeywords = {"year", "quarter", "month",  "week",
                                                         "day",  "hour",    "minute", "second"};
  const std::string one = Singular(part);
  return String({std::ranges::contains(kKeywords, one) ? one : part.text, part.span});
}

Expr* Builder::Trim(const Name& side, Exprs arguments, const Expr* characters, Span span) {
  if (characters != nullptr) arguments.push_back(characters);
  const std::string word = Lower(side);
  const char* function = word == "both" ? "trim" : word == "leading" ? "ltrim" : "rtrim";
  return Function({function, side.span}, arguments, {}, span, "main.");
}

}  // namespace weir::sql
