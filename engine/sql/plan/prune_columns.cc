#include <ranges>
#include <utility>

#include "engine/sql/plan/plan.h"

namespace weir::sql {
namespace {

using SharedWants = absl::flat_hash_map<const SharedPlan*, ColumnSet>;

// Drops an operator's unwanted results, and works out what it needs of its inputs.
class Needs {
 public:
  Needs(Plan& plan, SharedWants& shared) : plan_(plan), shared_(shared) {}

  [[gnu::noinline]] void PassDown() {
    if (plan_.As<op::Aggregate>() == nullptr && plan_.As<op::Union>() == nullptr) {
      needed_ = plan_.wanted;
    }
    std::visit(*this, plan_.op);
    for (const PlanPtr& input : plan_.inputs) input->wanted.insert(needed_.begin(), needed_.end());
  }

  void operator()(op::Read& read) {
    ColumnSet& wants = shared_[read.shared];
    for (const auto [id, source] : std::views::zip(read.columns, read.shared->columns)) {
      if (plan_.wanted.contains(id)) wants.insert(source);
    }
  }

  void operator()(op::Filter& filter) { Add(filter.conditions); }
  void operator()(op::Join& join) { Add(join.conditions); }
  void operator()(op::Sort& sort) { Add(sort.keys); }
  void operator()(op::Unnest& unnest) { Add(unnest.lists); }

  void operator()(op::Compute& compute) {
    DropUnwanted(compute.columns);
    for (const auto& [id, value] : compute.columns) Add(ColumnsOf(value));
  }

  void operator()(op::Aggregate& aggregate) {
    DropUnwanted(aggregate.calls);
    Add(aggregate.keys);
    for (const auto& [id, call] : aggregate.calls) Add(call);
  }

  void operator()(op::Window& window) {
    DropUnwanted(window.calls);
    if (window.calls.empty()) return;
    Add(window.partition);
    Add(window.order);
    for (const auto& [id, call] : window.calls) Add(call.call);
  }

  void operator()(op::Union& all) {
    const auto keep_wanted = [&](ColumnIds& ids) {
      ColumnIds kept;
      for (const auto [id, result] : std::views::zip(ids, all.columns)) {
        if (plan_.wanted.contains(result)) kept.push_back(id);
      }
      ids = std::move(kept);
    };
    for (const auto [input, ids] : std::views::zip(plan_.inputs, all.sources)) {
      keep_wanted(ids);
      input->wanted.insert(ids.begin(), ids.end());
    }
    keep_wanted(all.columns);
  }

  template <typename Other>
  void operator()(Other& /*needs_no_more*/) {}

 private:
  template <typename Results>
  void DropUnwanted(Results& results) {
    std::erase_if(results,
                  [&](const auto& result) { return !plan_.wanted.contains(result.first); });
    for (const auto& [id, definition] : results) needed_.erase(id);
  }

  void Add(const ColumnIds& ids) { needed_.insert(ids.begin(), ids.end()); }
  void Add(const Expressions& values) {
    for (const ExpressionRef& value : values) Add(ColumnsOf(value));
  }
  void Add(const std::vector<SortKey>& keys) {
    for (const SortKey& key : keys) needed_.insert(key.column);
  }
  void Add(const AggregateCall& call) {
    Add(call.arguments);
    if (call.filter.has_value()) needed_.insert(*call.filter);
  }

  Plan& plan_;
  SharedWants& shared_;
  ColumnSet needed_;
};

void Prune(Plan& plan, SharedWants& shared) {
  Needs(plan, shared).PassDown();
  for (const PlanPtr& input : plan.inputs) Prune(*input, shared);
}

}  // namespace

void PruneColumns(QueryPlan& query) {
  SharedWants wants;
  const ColumnIds result = query.result.ids();
  query.result.plan->wanted.insert(result.begin(), result.end());
  Prune(*query.result.plan, wants);
  for (SharedPlan& shared : std::views::reverse(query.shared)) {
    if (!wants.contains(&shared)) continue;
    shared.plan->wanted = wants[&shared];
    Prune(*shared.plan, wants);
  }
}

}  // namespace weir::sql
