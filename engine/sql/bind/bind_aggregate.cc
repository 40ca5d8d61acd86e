// The calls that need an operator of their own: aggregates, windows and UNNEST.

#include <algorithm>
#include <limits>
#include <ranges>
#include <span>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "engine/sql/bind/block.h"

namespace weir::sql {
namespace {

void CheckAllowed(bool allowed, std::string_view what, const Expr& call, const Rules& rules) {
  if (!allowed) Fail(call.span, absl::StrCat(what, " cannot be used in ", rules.place));
}

void CastTextArgument(const Expr& call, Expressions& arguments) {
  if (arguments.empty() || (call.text != "string_agg" && call.text != "group_concat")) return;
  arguments[0] = OrFail(call.span, Cast(arguments[0], arrow::utf8()));
}

bool SameOrder(const std::vector<SortKey>& a, const std::vector<SortKey>& b) {
  const auto parts = [](SortKey key) {
    return std::tuple(key.column, key.descending, key.nulls_first);
  };
  return std::ranges::equal(a, b, {}, parts, parts);
}

std::string Directions(const std::vector<SortKey>& keys) {
  std::string text;
  for (const SortKey& key : keys) absl::StrAppend(&text, key.descending, key.nulls_first);
  return text;
}

}  // namespace

SortKey KeyOf(const OrderItem& item, ColumnId column) {
  return {column, item.descending.value_or(false), item.nulls_first.value_or(false)};
}

ExpressionRef IsFirstRow(const ColumnIds& partition, const std::vector<SortKey>& order,
                         Columns& columns, PlanPtr& plan) {
  const ColumnId number = columns.Add("row_number()", arrow::int64());
  plan = MakePlan(op::Window{partition, order, {{number, {.call = {.function = "row_number"}}}}},
                  std::move(plan));
  return OrFail({}, Call("=", {columns.Ref(number), OrFail({}, NumberLiteral("1"))}));
}

ExpressionRef AsList(ExpressionRef value, Span span) {
  if (value->type->id() == arrow::Type::NA) {
    return OrFail(span, Cast(std::move(value), arrow::list(arrow::null())));
  }
  if (value->type->id() != arrow::Type::LIST) {
    Fail(span, absl::StrCat("UNNEST takes a list here, not ", TypeName(*value->type)));
  }
  return value;
}

void Block::GroupBy(const Expressions& keys, PlanPtr& plan) {
  const ColumnIds ids = Compute(keys, plan);
  for (const auto& [id, key] : std::views::zip(ids, keys)) {
    if (!is_key_.insert(id).second) continue;
    keys_.push_back(id);
    if (IsColumn(key)) continue;
    computed_keys_.emplace(key, id);
    key_definitions_.emplace(id, key);
  }
}

ExpressionRef Block::AsKey(ExpressionRef value, size_t loose) {
  if (loose_.size() == loose) return value;
  if (!IsColumn(value) && !computed_keys_.empty()) {
    // Parts of it may have been replaced by other keys.
    const auto found = computed_keys_.find(columns_.Replace(value, [&](ColumnId id) {
      const auto definition = key_definitions_.find(id);
      return definition == key_definitions_.end() ? nullptr : definition->second;
    }));
    if (found != computed_keys_.end()) value = columns_.Ref(found->second);
  }
  if (IsColumn(value) && is_key_.contains(value->column)) loose_.resize(loose);
  return value;
}

Block::Ordering Block::BindOrder(const OrderBy& order, const Rules& rules) {
  Ordering bound;
  for (const OrderItem& item : order) {
    bound.values.push_back(Bind(*item.value, rules));
    bound.keys.push_back(KeyOf(item, 0));
  }
  return bound;
}

ExpressionRef Block::BindAggregate(const Expr& call, const Rules& rules) {
  CheckAllowed(rules.aggregates, "an aggregate", call, rules);
  const Rules inner = {.place = "an aggregate", .aliases = rules.aliases};
  PendingCall pending = {.span = call.span,
                         .call = {.call = {.function = call.text}},
                         .arguments = BindAll(call.arguments, inner)};
  if (const CallClauses* clauses = call.clauses) {
    pending.call.call.distinct = clauses->distinct;
    pending.order = BindOrder(clauses->order, inner);
    if (clauses->filter != nullptr) pending.filter = BindCondition(*clauses->filter, inner);
  }
  CastTextArgument(call, pending.arguments);
  std::vector<TypeRef> types;
  for (const ExpressionRef& argument : pending.arguments) types.push_back(argument->type);
  const TypeRef type = OrFail(call.span, AggregateType(call.text, types));

  Expressions parts = pending.arguments;
  parts.append_range(pending.order.values);
  if (pending.filter != nullptr) parts.push_back(pending.filter);
  const auto [id, added] = Intern(absl::StrCat(call.text, " ", pending.call.call.distinct,
                                               types.size(), " ", Directions(pending.order.keys)),
                                  std::move(parts), call, type);
  pending.result = id;
  if (added) aggregates_.push_back(std::move(pending));
  ++calls_bound_;
  return columns_.Ref(id);
}

WindowSpec Block::ResolveWindow(WindowSpec window) const {
  // A window may extend only one that is defined before it.
  for (auto defined = std::span(select_->windows); !window.base.text.empty();) {
    const auto found = std::ranges::find(defined, Lower(window.base),
                                         [](const auto& entry) { return Lower(entry.first); });
    if (found == defined.end()) {
      std::vector<std::string_view> names;
      for (const auto& [name, spec] : defined) names.push_back(name.text);
      FailUnknown(window.base, "window", names);
    }
    const WindowSpec& base = found->second;
    if (!window.partition.empty() || (!window.order.empty() && !base.order.empty()) ||
        (window.frame.has_value() && base.frame.has_value())) {
      Fail(window.base.span, "a window can only add an order or a frame to one that lacks it");
    }
    window = {base.base, base.partition, window.order.empty() ? base.order : window.order,
              window.frame.has_value() ? window.frame : base.frame};
    defined = defined.first(found - defined.begin());
  }
  return window;
}

WindowFrame Block::BindFrame(const Frame& frame) {
  const auto offset = [&](const FrameBound& bound) -> std::optional<int64_t> {
    if (bound.side == FrameBound::Side::kCurrent) return 0;
    if (bound.distance == nullptr) return std::nullopt;
    if (!frame.by_rows) Unsupported(frame.span, "a RANGE frame with a distance", "use ROWS");
    const int64_t rows =
        binder_.BindInteger(*bound.distance, "a frame's bound", environment_).value_or(-1);
    if (rows < 0) Fail(bound.distance->span, "a frame's bound cannot be negative or null");
    return bound.side == FrameBound::Side::kPreceding ? -rows : rows;
  };
  return {frame.by_rows, offset(frame.first), offset(frame.last)};
}

ExpressionRef Block::BindWindow(const Expr& call, const Rules& rules) {
  CheckAllowed(rules.windows, "a window function", call, rules);
  const CallClauses& clauses = *call.clauses;
  if (!clauses.order.empty())
    Unsupported(call.span, "ORDER BY among a window function's arguments");
  const WindowSpec window = ResolveWindow(*clauses.over);
  const Rules inner = {.place = "a window function", .aggregates = true, .aliases = rules.aliases};
  PendingCall pending = {.span = call.span,
                         .call = {.call = {.function = call.text, .distinct = clauses.distinct}},
                         .partition = BindAll(window.partition, inner),
                         .order = BindOrder(window.order, inner)};
  WindowCall& bound = pending.call;
  if (window.frame.has_value()) bound.frame = BindFrame(*window.frame);
  // With no order all rows are peers.
  if (window.order.empty() && !bound.frame.by_rows) bound.frame = {.last = std::nullopt};
  if (clauses.filter != nullptr) pending.filter = BindCondition(*clauses.filter, inner);

  Exprs arguments = call.arguments;
  const bool shifts = (call.text == "lag" || call.text == "lead") && arguments.size() > 1;
  if (shifts) {
    const std::optional<int64_t> offset =
        binder_.BindInteger(*arguments[1], "the offset", environment_);
    if (!offset.has_value()) Fail(arguments[1]->span, "the offset cannot be null");
    bound.offset = std::abs(std::max(*offset, -std::numeric_limits<int64_t>::max()));
    if (*offset < 0) bound.call.function = call.text == "lag" ? "lead" : "lag";
    arguments.erase(arguments.begin() + 1);
  }
  Expressions& values = pending.arguments = BindAll(arguments, inner);
  CastTextArgument(call, values);
  if (shifts && values.size() == 2) {
    values[1] = OrFail(arguments[1]->span, Cast(values[1], values[0]->type));
  }

  WindowCall trial = bound;
  arrow::FieldVector fields;
  for (const ExpressionRef& value : values) {
    trial.call.arguments.push_back(fields.size());
    fields.push_back(arrow::field("", value->type));
  }
  if (pending.filter != nullptr) trial.call.filter = fields.size();
  fields.push_back(arrow::field("", arrow::boolean()));
  const TypeRef type = OrFail(call.span, WindowType(trial, arrow::Schema(fields)));

  // An alias may bind the same call again.
  const auto [id, added] = Intern(absl::StrCat("window ", call.span.begin), values, call, type);
  pending.result = id;
  if (added) windows_.push_back(std::move(pending));
  ++calls_bound_;
  return columns_.Ref(id);
}

ExpressionRef Block::BindUnnest(const Expr& call, const Rules& rules) {
  CheckAllowed(rules.unnests, "UNNEST", call, rules);
  if (call.arguments.size() != 1) Unsupported(call.span, "UNNEST with other than one argument");
  const ExpressionRef list = AsList(Bind(*call.arguments[0], rules), call.arguments[0]->span);
  const auto [id, added] = Intern("unnest", {list}, call, list->type->field(0)->type());
  if (added) {
    size_t level = 0;
    for (const ColumnId used : ColumnsOf(list)) {
      if (unnest_level_.contains(used)) level = std::max(level, unnest_level_[used] + 1);
    }
    unnest_level_[id] = level;
    unnests_.resize(std::max(unnests_.size(), level + 1));
    unnests_[level].push_back({id, list});
  }
  ++calls_bound_;
  return columns_.Ref(id);
}

std::vector<ColumnIds> Block::ComputeInputs(std::vector<PendingCall>& calls, PlanPtr& plan) {
  Expressions values;
  for (const PendingCall& pending : calls) {
    values.append_range(pending.arguments);
    if (pending.filter != nullptr) values.push_back(pending.filter);
    values.append_range(pending.order.values);
    values.append_range(pending.partition);
  }
  const ColumnIds ids = Compute(values, plan);
  auto next = ids.begin();
  const auto take = [&](size_t count) {
    next += count;
    return ColumnIds(next - count, next);
  };
  std::vector<ColumnIds> partitions;
  for (PendingCall& pending : calls) {
    pending.call.call.arguments = take(pending.arguments.size());
    if (pending.filter != nullptr) pending.call.call.filter = *next++;
    for (SortKey& key : pending.order.keys) key.column = *next++;
    partitions.push_back(take(pending.partition.size()));
  }
  return partitions;
}

void Block::Aggregate(PlanPtr& plan) {
  if (!loose_.empty()) {
    Fail(loose_[0].span,
         absl::StrCat(loose_[0].text, " must be in GROUP BY, or inside an aggregate"));
  }
  ComputeInputs(aggregates_, plan);
  op::Aggregate aggregate = {.keys = keys_};
  std::vector<SortKey> order;
  for (const PendingCall& pending : aggregates_) {
    AggregateCall& call = aggregate.calls.emplace_back(pending.result, pending.call.call).second;
    if (pending.order.keys.empty()) continue;
    if (call.distinct) {
      // The operator's own DISTINCT would lose the order.
      ColumnIds same = keys_;
      same.append_range(call.arguments);
      if (call.filter.has_value()) same.push_back(*call.filter);
      Expressions tests = {IsFirstRow(same, pending.order.keys, columns_, plan)};
      if (call.filter.has_value()) tests.push_back(columns_.Ref(*call.filter));
      call.filter = AddColumns({Connect("and", tests)}, columns_, plan)[0];
      call.distinct = false;
    }
    if (!order.empty() && !SameOrder(order, pending.order.keys)) {
      Unsupported(pending.span, "a second order among the aggregates of one SELECT");
    }
    order = pending.order.keys;
  }
  if (!order.empty()) plan = MakePlan(op::Sort{.keys = std::move(order)}, std::move(plan));
  plan = MakePlan(std::move(aggregate), std::move(plan));
  ForgetSubqueriesExcept(keys_);
}

void Block::Windows(PlanPtr& plan) {
  const std::vector<ColumnIds> partitions = ComputeInputs(windows_, plan);
  std::vector<op::Window> windows;
  for (const auto& [pending, partition] : std::views::zip(windows_, partitions)) {
    auto window = std::ranges::find_if(windows, [&](const op::Window& other) {
      return other.partition == partition && SameOrder(other.order, pending.order.keys);
    });
    if (window == windows.end())
      window = windows.insert(window, {partition, pending.order.keys, {}});
    window->calls.emplace_back(pending.result, pending.call);
  }
  for (op::Window& window : windows) plan = MakePlan(std::move(window), std::move(plan));
}

void Block::Unnests(PlanPtr& plan) {
  for (const std::vector<PendingUnnest>& level : unnests_) {
    op::Unnest unnest;
    Expressions lists;
    for (const auto& [element, list] : level) {
      unnest.elements.push_back(element);
      lists.push_back(list);
    }
    unnest.lists = Compute(lists, plan);
    plan = MakePlan(std::move(unnest), std::move(plan));
  }
}

}  // namespace weir::sql
