#include <algorithm>
#include <limits>
#include <ranges>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/scalar.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "engine/sql/bind/binder.h"
#include "engine/sql/bind/block.h"
#include "engine/sql/bind/range.h"

namespace weir::sql {
namespace {

using Kind = FromItem::Kind;

bool IsUnnest(const FromItem& item) {
  return item.kind == Kind::kFunction && Lower(item.name) == "unnest";
}

// 'data/flights.csv.gz' is known as flights.
std::string_view Stem(std::string_view path) {
  while (path.ends_with('/')) path.remove_suffix(1);
  path.remove_prefix(path.rfind('/') + 1);
  return path.substr(0, path.find('.'));
}

void Rename(std::vector<NamedColumn>& columns, const Names& names) {
  if (names.size() > columns.size()) {
    Fail(names[columns.size()].span,
         absl::StrCat(names.size(), " names are given to a table of ", columns.size(),
                      columns.size() == 1 ? " column" : " columns"));
  }
  for (size_t i = 0; i < names.size(); ++i) columns[i].name = names[i].text;
  MakeNamesUnique(columns);
}

Scope ScopeOf(const FromItem& item, std::vector<NamedColumn> columns) {
  if (!item.keeps_names) Rename(columns, item.alias.columns);
  if (!item.alias.table.text.empty()) return {item.alias.table.text, columns};
  return {item.kind == Kind::kFile ? Stem(item.name.text) : item.name.text, columns};
}

Names NamesInCommon(const Scope& left, const Scope& right, Span span) {
  Names names;
  for (const Scope::Entry& entry : left.entries()) {
    const Name name = {entry.name, span};
    if (entry.bare.has_value() && right.Find(name) != nullptr) names.push_back(name);
  }
  if (names.empty()) Fail(span, "the two sides of this NATURAL JOIN have no column in common");
  return names;
}

const Scope::Entry& SharedColumn(const Scope& scope, const Name& name, std::string_view side) {
  const Scope::Entry* entry = scope.Find(name);
  if (entry != nullptr) return *entry;
  Fail(name.span, absl::StrCat("the ", side, " side of the join has no column ", name.text,
                               DidYouMean(name.text, scope.Names())));
}

}  // namespace

Input Binder::BindFrom(const std::vector<const FromItem*>& items, const Environment& environment) {
  if (items.empty()) return {OneRow(), {}};
  Input input = BindItem(*items[0], environment);
  for (const FromItem* item : std::views::drop(items, 1)) {
    input = Join(std::move(input), *item, nullptr, environment);
  }
  return input;
}

Input Binder::BindItem(const FromItem& item, const Environment& environment) {
  if (IsUnnest(item)) return BindUnnest({OneRow(), {}}, item, environment);
  if (item.kind != Kind::kJoin) return BindLeaf(item, environment);
  const Nesting nesting(*this, item.span);
  return Join(BindItem(*item.left, environment), *item.right, &item, environment);
}

Input Binder::BindLeaf(const FromItem& item, const Environment& environment) {
  Relation relation;
  if (item.kind == Kind::kQuery) {
    relation = BindQuery(*item.query, environment);
  } else if (item.kind == Kind::kTable) {
    relation = BindName(item.name, environment);
  } else if (ReadsFiles(item)) {
    relation = BindFiles(ReadRequestOf(item, environment.text->site), item.span);
  } else {
    relation = BindRange(item, environment);
  }
  return {std::move(relation.plan), ScopeOf(item, std::move(relation.columns))};
}

Relation Binder::BindName(const Name& name, const Environment& environment) {
  const std::string lower = Lower(name);
  for (const Environment* at = &environment; at->with != nullptr; at = &at->with->around) {
    const auto found = at->with->index.find(lower);
    if (found == at->with->index.end() || found->second >= at->visible) continue;
    const CommonTable& table = at->with->tables[found->second];
    Environment where_defined = at->with->around;
    where_defined.with = at->with;
    where_defined.visible = found->second;
    Relation relation = Read(BindShared(*table.query, where_defined));
    // Spare names are allowed here.
    const Names& names = table.name.columns;
    Rename(relation.columns,
           {names.begin(), names.begin() + std::min(names.size(), relation.columns.size())});
    return relation;
  }
  const Definitions& tables = environment.text->tables;
  if (const auto found = tables.find(lower); found != tables.end()) return BindOnce(*found->second);
  std::vector<std::string_view> known(std::from_range, std::views::keys(tables));
  for (const Environment* at = &environment; at->with != nullptr; at = &at->with->around) {
    for (size_t i = 0; i < at->with->tables.size(); ++i) {
      const Name& defined = at->with->tables[i].name.table;
      if (i == at->visible && Lower(defined) == lower) {
        Unsupported(name.span, "a WITH table that reads itself");
      }
      if (i < at->visible) known.push_back(defined.text);
    }
  }
  FailUnknown(name, "table", known, "a file's path takes single quotes");
}

Relation Binder::BindFiles(ReadRequest request, Span span) {
  op::Scan scan = {.name = absl::StrJoin(request.patterns, ", ")};
  scan.source = OrFail(span, sources_.Open(std::move(request)));
  Relation relation;
  for (const auto& field : scan.source->schema()->fields()) {
    relation.columns.push_back({field->name(), columns().Add(field->name(), field->type())});
  }
  scan.columns = relation.ids();
  relation.plan = MakePlan(std::move(scan));
  return relation;
}

Relation Binder::BindRange(const FromItem& call, const Environment& environment) {
  const std::string name = Lower(call.name);
  if (call.arguments.empty() || call.arguments.size() > 3) {
    Fail(call.name.span, absl::StrCat(name, " takes (stop), (start, stop) or (start, stop, step)"));
  }
  std::vector<int64_t> numbers;
  bool has_null = false;
  for (const Expr* argument : call.arguments) {
    if (argument->kind == Expr::Kind::kCast && arrow::is_temporal(argument->type->id())) {
      Unsupported(argument->span, "a range of dates or times", "add a range of numbers to a date");
    }
    const std::optional<int64_t> number =
        BindInteger(*argument, absl::StrCat("an argument of ", name), environment);
    has_null |= !number.has_value();
    numbers.push_back(number.value_or(1));
  }
  if (numbers.size() == 1) numbers.insert(numbers.begin(), 0);
  const int64_t step = numbers.size() == 3 ? numbers[2] : 1;
  if (step == 0) Fail(call.arguments[2]->span, "the step cannot be 0");
  const __int128 reach =
      (__int128{numbers[1]} - numbers[0]) * (step > 0 ? 1 : -1) - (name == "range" ? 1 : 0);
  const __int128 count =
      has_null || reach < 0 ? 0 : reach / (step > 0 ? step : -__int128{step}) + 1;
  if (count > std::numeric_limits<int64_t>::max()) Fail(call.span, "the range has too many rows");
  return Given(RangeTable(name, numbers[0], step, static_cast<int64_t>(count)));
}

Input Binder::BindUnnest(Input input, const FromItem& call, const Environment& environment) {
  if (call.arguments.size() != 1) Fail(call.name.span, "UNNEST takes one list");
  Block block(*this, environment, input.scope);
  const Expr& argument = *call.arguments[0];
  const ExpressionRef list = AsList(block.Bind(argument, {.place = "FROM"}), argument.span);
  const ColumnId element = columns().Add("unnest", list->type->field(0)->type());
  op::Unnest unnest = {block.Compute({list}, input.plan), {element}};
  input.plan = MakePlan(std::move(unnest), std::move(input.plan));
  input.scope.Append(ScopeOf(call, {{"unnest", element}}));
  return input;
}

Input Binder::Join(Input left, const FromItem& right, const FromItem* join,
                   const Environment& environment) {
  static const FromItem kComma;
  if (join == nullptr) join = &kComma;
  if (!IsUnnest(right)) {
    Input other = BindItem(right, environment.Inside(left.scope));
    return JoinInputs(std::move(left), std::move(other), *join, environment);
  }
  if (join->join != FromItem::Join::kInner || join->natural || !join->shared.empty()) {
    Unsupported(join->span, "this kind of join with UNNEST", "use a comma, CROSS JOIN or JOIN ON");
  }
  Input input = BindUnnest(std::move(left), right, environment);
  if (join->on != nullptr) {
    Block block(*this, environment, input.scope);
    block.Filter(block.BindCondition(*join->on, {.place = "ON"}), input.plan);
  }
  return input;
}

Input Binder::JoinInputs(Input left, Input right, const FromItem& item,
                         const Environment& environment) {
  using enum JoinKind;
  constexpr JoinKind kKinds[] = {kInner, kLeft, kRight, kFull, kSemi, kAnti};
  op::Join join = {.kind = kKinds[std::to_underlying(item.join)]};

  op::Compute merged;
  for (const Name& name :
       item.natural ? NamesInCommon(left.scope, right.scope, item.span) : item.shared) {
    const Scope::Entry& first = SharedColumn(left.scope, name, "left");
    const Scope::Entry& second = SharedColumn(right.scope, name, "right");
    const Expressions pair = {columns().Ref(*first.bare), columns().Ref(*second.bare)};
    join.conditions.push_back(OrFail(name.span, Call("=", pair)));
    if (join.kind == kRight) left.scope.SetBare(first, second.bare);
    if (join.kind == kFull) {
      const ExpressionRef either = OrFail(name.span, Call("coalesce", pair));
      merged.columns.emplace_back(columns().Add(name.text, either->type), either);
      left.scope.SetBare(first, merged.columns.back().first);
    }
    right.scope.SetBare(second, std::nullopt);
  }

  const bool hides_right = join.kind == kSemi || join.kind == kAnti;
  Scope left_alone = hides_right ? left.scope : Scope();
  left.scope.Append(right.scope);
  Block block(*this, environment, left.scope);
  ExpressionRef afterwards;
  if (item.on != nullptr) {
    const ExpressionRef condition = block.BindCondition(*item.on, {.place = "ON"});
    if (join.kind == kInner && block.HasSubquery(condition)) {
      afterwards = condition;
    } else {
      block.AttachToSides(condition, left.plan, right.plan);
      join.conditions = Conjuncts(condition);
    }
  }
  PlanPtr plan = MakePlan(std::move(join), std::move(left.plan), std::move(right.plan));
  if (afterwards != nullptr) block.Filter(afterwards, plan);
  if (!merged.columns.empty()) plan = MakePlan(std::move(merged), std::move(plan));
  return {std::move(plan), hides_right ? std::move(left_alone) : std::move(left.scope)};
}

}  // namespace weir::sql
