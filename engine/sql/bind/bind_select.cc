#include <algorithm>
#include <limits>
#include <memory>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "engine/sql/bind/block.h"

namespace weir::sql {
namespace {

using enum Expr::Kind;

constexpr Rules kInSelect = {"SELECT", true, true, true, Rules::kAll};

bool IsBareName(const Expr& value) { return value.kind == kColumn && value.path.size() == 1; }

// Applies EXCLUDE and REPLACE to the columns of a star.
class StarEditor {
 public:
  explicit StarEditor(const SelectItem& star) : star_(star) {
    for (const SelectItem& item : star.excluded) {
      const Names& path = item.value->path;
      edits_[{path.size() > 1 ? Lower(path[0]) : "", Lower(path.back())}] = &item;
    }
    for (const SelectItem& item : star.replaced) edits_[{"", Lower(item.alias)}] = &item;
  }

  // Returns false to leave it out.
  bool Edit(const std::string& table, Output& output) {
    names_.push_back(output.name.text);
    auto found = edits_.find(std::pair(table, Lower(output.name)));
    if (found == edits_.end()) found = edits_.find(std::pair(std::string(), Lower(output.name)));
    if (found == edits_.end()) return true;
    const SelectItem& item = *found->second;
    used_.insert(&item);
    output = {item.alias, true, item.value};
    return !item.alias.text.empty();
  }

  void CheckAllUsed() const {
    for (const SelectItems* items : {&star_.excluded, &star_.replaced}) {
      for (const SelectItem& item : *items) {
        if (used_.contains(&item)) continue;
        const Name& name = item.alias.text.empty() ? item.value->path.back() : item.alias;
        Fail(name.span, absl::StrCat("the star has no further column ", name.text,
                                     DidYouMean(name.text, {names_.begin(), names_.end()})));
      }
    }
  }

 private:
  const SelectItem& star_;
  absl::flat_hash_map<std::pair<std::string, std::string>, const SelectItem*> edits_;
  absl::flat_hash_set<const SelectItem*> used_;
  std::vector<std::string> names_;
};

class SelectBinder {
 public:
  SelectBinder(Binder& binder, const Select& select, const Environment& environment, Input input)
      : binder_(binder),
        select_(select),
        environment_(environment),
        plan_(std::move(input.plan)),
        scope_(std::move(input.scope)),
        block_(binder, environment, scope_, &select) {}

  Relation Bind() {
    for (const SelectItem& item : select_.items) AddOutputs(item);
    const size_t width = block_.outputs().size();
    if (width == 0) Fail(select_.items[0].span, "there is no column to select");
    if (select_.where != nullptr) {
      block_.Filter(
          block_.BindCondition(*select_.where, {.place = "WHERE", .aliases = Rules::kAll}), plan_);
    }
    block_.GroupBy(select_.group_by_all ? KeysOfAll() : Keys(), plan_);

    for (size_t i = 0; i < width; ++i) {
      values_.push_back(block_.BindOutput(i, kInSelect));
      by_name_[Lower(block_.outputs()[i].name)].push_back(i);
    }
    const ExpressionRef having =
        Condition(select_.having, {"HAVING", true, false, false, Rules::kAll, true});
    const ExpressionRef qualify =
        Condition(select_.qualify, {"QUALIFY", true, true, false, Rules::kAll});
    std::vector<SortKey> order = Order();
    std::vector<size_t> distinct_on;
    for (const Expr* value : select_.distinct_on)
      distinct_on.push_back(ValueIndex(*value, "DISTINCT ON"));

    if (select_.group_by.has_value() || select_.group_by_all || having != nullptr ||
        block_.has_aggregates()) {
      block_.Aggregate(plan_);
    }
    if (having != nullptr) block_.Filter(having, plan_);
    block_.Windows(plan_);
    if (qualify != nullptr) block_.Filter(qualify, plan_);
    block_.Unnests(plan_);
    const ColumnIds ids = block_.Compute(values_, plan_);

    Relation result;
    for (size_t i = 0; i < width; ++i)
      result.columns.push_back({block_.outputs()[i].name.text, ids[i]});
    for (SortKey& key : order) key.column = ids[key.column];
    if (select_.distinct) Distinct(result.ids(), order);
    if (!distinct_on.empty()) DistinctOn(distinct_on, ids, order);
    SortAndLimit(std::move(order));
    result.plan = std::move(plan_);
    return result;
  }

 private:
  // A block whose calls are never computed, to learn what an expression is.
  std::unique_ptr<Block> Trial() const { return std::make_unique<Block>(block_); }

  void AddOutputs(const SelectItem& item) {
    if (item.star) return AddStar(item);
    const Expr& value = *item.value;
    if (value.kind == kFunction && value.text == "unnest" && value.arguments.size() == 1 &&
        Trial()->Bind(*value.arguments[0], kInSelect)->type->id() == arrow::Type::STRUCT) {
      return AddStar({.span = item.span, .value = value.arguments[0], .star = true});
    }
    if (!item.alias.text.empty()) return block_.AddOutput({item.alias, true, &value});
    block_.AddOutput({{NameOf(value), item.span}, false, &value});
  }

  // A column keeps the case that its table gives it.
  std::string NameOf(const Expr& value) const {
    if (value.kind == kColumn && value.path.size() <= 2) {
      const Names& path = value.path;
      const Scope::Entry* entry =
          path.size() == 1 ? scope_.Find(path[0]) : scope_.Find(path[0], path[1]);
      if (entry != nullptr) return entry->name;
    }
    return ColumnName(value);
  }

  void AddStar(const SelectItem& star) {
    StarEditor editor(star);
    const auto add = [&](const std::string& table, Output output) {
      if (editor.Edit(table, output)) block_.AddOutput(std::move(output));
    };
    if (star.value == nullptr ||
        (IsBareName(*star.value) && scope_.HasTable(star.value->path[0]))) {
      for (const auto& [table, name, id, bare] : scope_.entries()) {
        if (star.value == nullptr ? !bare.has_value() : table != Lower(star.value->path[0]))
          continue;
        add(table, {.name = {name, star.span}, .column = star.value == nullptr ? *bare : id});
      }
    } else {
      const TypeRef type = Trial()->Bind(*star.value, kInSelect)->type;
      if (type->id() != arrow::Type::STRUCT) Fail(star.span, "only a table or a struct has a star");
      for (const auto& field : type->fields()) {
        add("", {.name = {field->name(), star.span}, .value = star.value, .field = field->name()});
      }
    }
    editor.CheckAllUsed();
  }

  ExpressionRef Condition(const Expr* value, const Rules& rules) {
    return value == nullptr ? nullptr : block_.BindCondition(*value, rules);
  }

  // The output that `value` gives the number of.
  std::optional<size_t> Ordinal(const Expr& value, std::string_view place) const {
    int64_t number = 0;
    if (value.kind != kNumber || !absl::SimpleAtoi(value.text, &number)) return std::nullopt;
    const size_t width = block_.outputs().size();
    if (number < 1 || std::cmp_greater(number, width)) {
      Fail(value.span, absl::StrCat(place, " takes a column's number from 1 to ", width));
    }
    return number - 1;
  }

  Expressions Keys() {
    constexpr Rules kRules = {.place = "GROUP BY", .aliases = Rules::kAll};
    Expressions keys;
    Exprs written;
    for (const Expr* key : select_.group_by.value_or(Exprs())) {
      const bool is_row = key->kind == kFunction && key->text == "row" && key->parenthesized;
      written.append_range(is_row ? key->arguments : Exprs{key});
    }
    for (const Expr* key : written) {
      const std::optional<size_t> output = Ordinal(*key, kRules.place);
      keys.push_back(output.has_value() ? block_.BindOutput(*output, kRules)
                                        : block_.Bind(*key, kRules));
    }
    return keys;
  }

  // The outputs that use columns, and no aggregate.
  Expressions KeysOfAll() {
    const std::unique_ptr<Block> trial = Trial();
    Expressions keys;
    for (size_t i = 0; i < block_.outputs().size(); ++i) {
      const size_t columns = trial->loose_columns();
      const size_t calls = trial->calls_bound();
      trial->BindOutput(i, kInSelect);
      if (trial->loose_columns() > columns && trial->calls_bound() == calls) {
        keys.push_back(block_.BindOutput(i, {.place = "GROUP BY"}));
      }
    }
    return keys;
  }

  // Where `value` is in `values_`. Here an output's name comes before a column's.
  size_t ValueIndex(const Expr& value, std::string_view place) {
    if (const std::optional<size_t> output = Ordinal(value, place)) return *output;
    if (value.kind == kString) {
      Fail(value.span, absl::StrCat(place, " a string has no effect; a name takes double quotes"));
    }
    if (IsBareName(value)) {
      if (const std::optional<size_t> output = block_.FindAlias(value.path[0])) return *output;
      const auto found = by_name_.find(Lower(value.path[0]));
      if (found != by_name_.end() && found->second.size() == 1) return found->second[0];
    }
    values_.push_back(block_.Bind(value, {place, true, true, true, Rules::kAll}));
    return values_.size() - 1;
  }

  // Its columns are indexes of `values_`.
  std::vector<SortKey> Order() {
    std::vector<SortKey> keys;
    if (!select_.modifiers.has_value()) return keys;
    for (const OrderItem& item : select_.modifiers->order) {
      if (item.value != nullptr) {
        keys.push_back(KeyOf(item, ValueIndex(*item.value, "ORDER BY")));
      } else {
        for (size_t i = 0; i < block_.outputs().size(); ++i) keys.push_back(KeyOf(item, i));
      }
    }
    return keys;
  }

  void Distinct(const ColumnIds& outputs, std::vector<SortKey>& order) {
    Columns& columns = binder_.columns();
    op::Aggregate distinct = {.keys = outputs};
    const ColumnSet selected(outputs.begin(), outputs.end());
    for (SortKey& key : order) {
      if (selected.contains(key.column)) continue;
      const ColumnId first = columns.Add(columns.name(key.column), columns.type(key.column));
      distinct.calls.push_back({first, {.function = "first", .arguments = {key.column}}});
      key.column = first;
    }
    plan_ = MakePlan(std::move(distinct), std::move(plan_));
  }

  void DistinctOn(const std::vector<size_t>& indexes, const ColumnIds& ids,
                  const std::vector<SortKey>& order) {
    ColumnIds partition;
    for (const size_t index : indexes) partition.push_back(ids[index]);
    const ExpressionRef is_first = IsFirstRow(partition, order, binder_.columns(), plan_);
    plan_ = MakeFilter({is_first}, std::move(plan_));
  }

  std::optional<int64_t> RowCount(const Expr* value, std::string_view place) {
    if (value == nullptr) return std::nullopt;
    const std::optional<int64_t> count = binder_.BindInteger(*value, place, environment_);
    if (count.value_or(0) < 0) Fail(value->span, absl::StrCat(place, " cannot be negative"));
    return count;
  }

  void SortAndLimit(std::vector<SortKey> order) {
    if (!select_.modifiers.has_value()) return;
    op::Limit limit = {RowCount(select_.modifiers->offset, "OFFSET").value_or(0),
                       RowCount(select_.modifiers->limit, "LIMIT")};
    if (!order.empty()) {
      op::Sort sort = {.keys = std::move(order)};
      if (limit.count.has_value() &&
          *limit.count <= std::numeric_limits<int64_t>::max() - limit.offset) {
        sort.limit = limit.offset + *std::exchange(limit.count, std::nullopt);
      }
      plan_ = MakePlan(std::move(sort), std::move(plan_));
    }
    binder_.query().stops_early |= limit.count.has_value();
    if (limit.offset > 0 || limit.count.has_value()) plan_ = MakePlan(limit, std::move(plan_));
  }

  Binder& binder_;
  const Select& select_;
  const Environment& environment_;
  PlanPtr plan_;
  const Scope scope_;
  Block block_;
  Expressions values_;  // The outputs, and then what only ORDER BY or DISTINCT ON needs.
  absl::flat_hash_map<std::string, std::vector<size_t>> by_name_;  // The outputs.
};

}  // namespace

Relation BindSelect(Binder& binder, const Select& select, const Environment& environment) {
  return std::make_unique<SelectBinder>(binder, select, environment,
                                        binder.BindFrom(select.from, environment))
      ->Bind();
}

}  // namespace weir::sql
