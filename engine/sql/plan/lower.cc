#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/type.h"
#include "engine/sql/plan/plan.h"
#include "engine/sql/syntax/error.h"
#include "engine/sql/syntax/secrets.h"
#include "engine/sql/syntax/unicode.h"

namespace weir::sql {
namespace {

// Several columns of the plan may share a position.
using Positions = absl::flat_hash_map<ColumnId, int>;

struct Rows {
  int width() const { return table.schema->num_fields(); }

  TableNode table;
  Positions at;
};

// The positions that hold wanted columns, and where those are once only these are kept.
struct Selection {
  std::vector<int> kept;
  Positions at;
};

Selection Select(const Positions& at, const ColumnSet& wanted) {
  std::vector<std::pair<int, ColumnId>> found;
  for (const auto [id, position] : at) {
    if (wanted.contains(id)) found.emplace_back(position, id);
  }
  std::ranges::sort(found);
  Selection selection;
  for (const auto [position, id] : found) {
    if (selection.kept.empty() || selection.kept.back() != position) {
      selection.kept.push_back(position);
    }
    selection.at[id] = selection.kept.size() - 1;
  }
  return selection;
}

Positions InOrder(const ColumnIds& ids) {
  Positions at;
  for (size_t i = 0; i < ids.size(); ++i) at[ids[i]] = i;
  return at;
}

std::vector<int> Locate(ColumnIds ids, const Positions& at) {
  for (int& id : ids) id = at.at(id);
  return ids;
}

std::vector<SortKey> Locate(std::vector<SortKey> keys, const Positions& at) {
  for (SortKey& key : keys) key.column = at.at(key.column);
  return keys;
}

AggregateCall Locate(AggregateCall call, const Positions& at) {
  call.arguments = Locate(std::move(call.arguments), at);
  if (call.filter.has_value()) call.filter = at.at(*call.filter);
  return call;
}

template <typename... Parts>
std::string Label(const Parts&... parts) {
  const std::string whole = Conceal(absl::StrCat(parts...));
  return Shorten(Printable(absl::StripTrailingAsciiWhitespace(whole).substr(0, 1000)), 120);
}

std::string_view JoinName(JoinKind kind) {
  constexpr std::string_view kNames[] = {"Join",     "LeftJoin", "RightJoin",
                                         "FullJoin", "SemiJoin", "AntiJoin"};
  return kNames[std::to_underlying(kind)];
}

class Lowering {
 public:
  explicit Lowering(Columns& columns) : columns_(columns) {}

  Rows Lower(Plan& plan) {
    std::vector<Rows> inputs;
    for (const PlanPtr& input : plan.inputs) inputs.push_back(Lower(*input));
    if (const auto* read = plan.As<op::Read>(); read != nullptr) {
      if (!shared_.contains(read->shared)) {
        Plan& body = *read->shared->plan;
        Rows rows = Narrow(Lower(body), body.wanted);
        shared_.emplace(read->shared, std::move(rows));
      }
      inputs.push_back(shared_.at(read->shared));
    }
    return Apply(plan, inputs);
  }

  // Exactly these columns, in this order.
  TableNode Arrange(const Rows& rows, const ColumnIds& ids) {
    return Extend(rows, Locate(ids, rows.at), {}, Label("Project ", List(ids)));
  }

 private:
  [[gnu::noinline]] Rows Apply(Plan& plan, std::vector<Rows>& inputs) {
    return std::visit([&](auto& op) { return Apply(op, plan.wanted, inputs, plan); }, plan.op);
  }

  template <typename Op>
  Rows Apply(Op& op, const ColumnSet& wanted, std::vector<Rows>& inputs, const Plan& plan) {
    if constexpr (std::is_same_v<Op, op::Join> || std::is_same_v<Op, op::Union>) {
      return Make(op, wanted, inputs);
    } else if constexpr (std::is_same_v<Op, op::Scan> || std::is_same_v<Op, op::Given>) {
      return Make(op, wanted);
    } else if constexpr (std::is_same_v<Op, op::Sort> || std::is_same_v<Op, op::Window> ||
                         std::is_same_v<Op, op::Limit>) {
      // These carry every column through a shuffle.
      return Make(op, Narrow(inputs[0], plan.inputs[0]->wanted));
    } else {
      return Make(op, wanted, std::move(inputs[0]));
    }
  }

  Rows Make(const op::Scan& scan, const ColumnSet& wanted) {
    Selection selection = Select(InOrder(scan.columns), wanted);
    const std::string label = Label("Scan ", scan.name, " (", List(selection.at), ")");
    return {weir::Scan(label, scan.source, selection.kept, scan.hints), std::move(selection.at)};
  }

  static Rows Make(const op::Given& given, const ColumnSet& /*wanted*/) {
    return {given.table, InOrder(given.columns)};
  }

  static Rows Make(const op::Read& read, const ColumnSet& wanted, const Rows& input) {
    Rows rows = {input.table, {}};
    for (const auto [id, source] : std::views::zip(read.columns, read.shared->columns)) {
      if (wanted.contains(id)) rows.at[id] = input.at.at(source);
    }
    return rows;
  }

  Rows Make(const op::Filter& filter, const ColumnSet& wanted, const Rows& input) {
    const ExpressionRef condition = Connect("and", filter.conditions);
    Selection selection = Select(input.at, wanted);
    return {weir::Filter(Label("Filter ", columns_.Describe(condition)), input.table,
                         Place(condition, input.at), selection.kept),
            std::move(selection.at)};
  }

  Rows Make(const op::Compute& compute, const ColumnSet& wanted, Rows input) {
    ColumnIds computed;
    Expressions values;
    for (const auto& [id, value] : compute.columns) {
      if (IsColumn(value)) {
        const int position = input.at.at(value->column);
        input.at[id] = position;
      } else {
        computed.push_back(id);
        values.push_back(value);
      }
    }
    if (values.empty()) return input;
    auto [kept, at] = Select(input.at, wanted);
    for (size_t i = 0; i < computed.size(); ++i) at[computed[i]] = kept.size() + i;
    return {Extend(input, kept, values, Label("Project ", List(values))), std::move(at)};
  }

  Rows Make(const op::Aggregate& aggregate, const ColumnSet& /*wanted*/, const Rows& input) {
    ColumnIds results;
    std::vector<AggregateCall> calls;
    for (const auto& [id, call] : aggregate.calls) {
      results.push_back(id);
      calls.push_back(Locate(call, input.at));
    }
    auto [keys, at] = Select(input.at, ColumnSet(aggregate.keys.begin(), aggregate.keys.end()));
    // An operator needs something to compute, even if only its one row is wanted.
    if (keys.empty() && calls.empty()) calls.push_back({.function = "count"});
    for (size_t i = 0; i < results.size(); ++i) at[results[i]] = keys.size() + i;
    const std::string label =
        results.empty() && !keys.empty()
            ? Label("Distinct ", List(aggregate.keys))
            : Label("Aggregate ", List(results), keys.empty() ? "" : " by ", List(aggregate.keys));
    return {weir::Aggregate(label, input.table, keys, calls), std::move(at)};
  }

  Rows Make(const op::Window& window, Rows rows) {
    if (window.calls.empty()) return rows;
    ColumnIds results;
    std::vector<WindowCall> calls;
    for (auto [id, call] : window.calls) {
      rows.at[id] = rows.width() + results.size();
      results.push_back(id);
      call.call = Locate(call.call, rows.at);
      calls.push_back(std::move(call));
    }
    rows.table =
        weir::Window(Label("Window ", List(results)), rows.table, Locate(window.partition, rows.at),
                     Locate(window.order, rows.at), calls);
    return rows;
  }

  Rows Make(const op::Sort& sort, Rows rows) {
    const std::string keys = absl::StrJoin(sort.keys, ", ", [&](std::string* out, SortKey key) {
      absl::StrAppend(out, columns_.name(key.column), key.descending ? " DESC" : "");
    });
    const std::string label =
        sort.limit.has_value() ? Label("Top ", *sort.limit, " by ", keys) : Label("Sort by ", keys);
    rows.table = weir::Sort(label, rows.table, Locate(sort.keys, rows.at), sort.limit);
    return rows;
  }

  static Rows Make(const op::Limit& limit, Rows rows) {
    const std::string label = Label("Limit ", limit.count ? absl::StrCat(*limit.count) : "all",
                                    limit.offset > 0 ? absl::StrCat(" offset ", limit.offset) : "");
    rows.table = weir::Limit(label, rows.table, limit.offset, limit.count);
    return rows;
  }

  Rows Make(const op::Unnest& unnest, const ColumnSet& wanted, const Rows& input) {
    auto [kept, at] = Select(input.at, wanted);
    std::vector<int> lists;
    for (const auto [list, element] : std::views::zip(unnest.lists, unnest.elements)) {
      lists.push_back(at[element] = kept.size());
      kept.push_back(input.at.at(list));
    }
    return {weir::Unnest(Label("Unnest ", List(unnest.lists)),
                         Extend(input, kept, {}, Label("Project ", List(at))), lists),
            std::move(at)};
  }

  Rows Make(const op::Union& all, const ColumnSet& /*wanted*/, const std::vector<Rows>& inputs) {
    std::vector<TableNode> tables;
    for (const auto [input, ids] : std::views::zip(inputs, all.sources)) {
      tables.push_back(Arrange(input, ids));
    }
    return {UnionAll("Union", tables), InOrder(all.columns)};
  }

  Rows Make(const op::Join& join, const ColumnSet& wanted, const std::vector<Rows>& inputs) {
    JoinSpec spec = {.kind = join.kind};
    Expressions keys[2];
    Expressions others;
    ColumnSet carried = wanted;
    for (const ExpressionRef& condition : join.conditions) {
      if (const std::optional<Equality> key = AsKey(condition, inputs[0], inputs[1])) {
        keys[0].push_back(key->left);
        keys[1].push_back(key->right);
        spec.keys.push_back({.nulls_match = key->nulls_match});
      } else {
        others.push_back(condition);
        for (const ColumnId id : ColumnsOf(condition)) carried.insert(id);
      }
    }
    const auto [left, left_keys] = WithKeys(inputs[0], carried, keys[0]);
    const auto [right, right_keys] = WithKeys(inputs[1], carried, keys[1]);
    for (size_t i = 0; i < spec.keys.size(); ++i) {
      spec.keys[i].left = left_keys[i];
      spec.keys[i].right = right_keys[i];
    }
    Positions both = left.at;
    for (const auto [id, position] : right.at) both[id] = left.width() + position;
    if (!others.empty()) spec.condition = Place(Connect("and", others), both);
    const bool only_left = join.kind == JoinKind::kSemi || join.kind == JoinKind::kAnti;
    Selection selection = Select(only_left ? left.at : both, wanted);
    spec.columns = selection.kept;
    const bool cross = join.kind == JoinKind::kInner && spec.keys.empty();
    const std::string label = Label(cross ? "CrossJoin" : JoinName(join.kind),
                                    join.conditions.empty() ? "" : " on ", List(join.conditions));
    return {weir::Join(label, left.table, right.table, spec), std::move(selection.at)};
  }

  // With its sides in the join's order, and of one type.
  static std::optional<Equality> AsKey(const ExpressionRef& condition, const Rows& left,
                                       const Rows& right) {
    const auto comes_from = [](const ExpressionRef& value, const Rows& rows) {
      const ColumnIds ids = ColumnsOf(value);
      return !ids.empty() &&
             std::ranges::all_of(ids, [&](ColumnId id) { return rows.at.contains(id); });
    };
    std::optional<Equality> key = AsEquality(condition);
    if (!key.has_value()) return key;
    if (!comes_from(key->left, left)) key->left.swap(key->right);
    if (!comes_from(key->left, left) || !comes_from(key->right, right)) return std::nullopt;
    const TypeRef type = OrFail({}, CommonType({key->left, key->right}, Unify::kToCompare));
    key->left = OrFail({}, Cast(key->left, type));
    key->right = OrFail({}, Cast(key->right, type));
    return key;
  }

  // One side of a join, and the positions of its keys.
  std::pair<Rows, std::vector<int>> WithKeys(const Rows& input, ColumnSet carried,
                                             const Expressions& keys) {
    Expressions computed;
    for (const ExpressionRef& key : keys) {
      if (IsColumn(key)) carried.insert(key->column);
    }
    auto [kept, at] = Select(input.at, carried);
    std::vector<int> positions;
    for (const ExpressionRef& key : keys) {
      positions.push_back(IsColumn(key) ? at.at(key->column) : kept.size() + computed.size());
      if (!IsColumn(key)) computed.push_back(key);
    }
    const std::string label = Label("Project ", computed.empty() ? List(at) : List(computed));
    return {{Extend(input, kept, computed, label), std::move(at)}, std::move(positions)};
  }

  [[gnu::noinline]] Rows Narrow(const Rows& rows, const ColumnSet& wanted) {
    auto [kept, at] = Select(rows.at, wanted);
    return {Extend(rows, kept, {}, Label("Project ", List(at))), std::move(at)};
  }

  // The columns at `kept`, and then `values`.
  TableNode Extend(const Rows& rows, const std::vector<int>& kept, const Expressions& values,
                   std::string label) {
    if (values.empty() && std::ranges::equal(kept, std::views::iota(0, rows.width()))) {
      return rows.table;
    }
    Expressions all;
    for (const int position : kept) {
      all.push_back(ColumnRef(position, rows.table.schema->field(position)->type()));
    }
    for (const ExpressionRef& value : values) all.push_back(Place(value, rows.at));
    return Project(std::move(label), rows.table, all, std::vector<std::string>(all.size()));
  }

  ExpressionRef Place(const ExpressionRef& value, const Positions& at) {
    return columns_.Replace(value,
                            [&](ColumnId id) { return ColumnRef(at.at(id), columns_.type(id)); });
  }

  std::string List(const ColumnIds& ids) const {
    return absl::StrJoin(ids, ", ",
                         [&](std::string* out, ColumnId id) { *out += columns_.name(id); });
  }
  std::string List(const Positions& at) const {
    ColumnIds ids(std::from_range, std::views::keys(at));
    std::ranges::sort(ids);
    return List(ids);
  }
  std::string List(const Expressions& values) const {
    return absl::StrJoin(values, ", ", [&](std::string* out, const ExpressionRef& value) {
      *out += columns_.Describe(value);
    });
  }

  Columns& columns_;
  absl::flat_hash_map<const SharedPlan*, Rows> shared_;
};

}  // namespace

TableNode Lower(QueryPlan& query) {
  Lowering lowering(query.columns);
  TableNode table = lowering.Arrange(lowering.Lower(*query.result.plan), query.result.ids());
  arrow::FieldVector fields;
  for (const auto& [name, id] : query.result.columns) {
    fields.push_back(arrow::field(name, query.columns.type(id)));
  }
  table.schema = arrow::schema(std::move(fields));
  return table;
}

}  // namespace weir::sql
