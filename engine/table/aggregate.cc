// Groups rows by key. A call that needs more than a state of bounded size for each group is planned
// as other operators, which spill.

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "engine/executor/output_sinks.h"
#include "engine/executor/parameters.h"
#include "engine/keyed/aggregator.h"
#include "engine/table/accumulator.h"
#include "engine/table/bad_data.h"
#include "engine/table/operators.h"
#include "engine/table/table_batch.h"
#include "engine/table/table_builder.h"
#include "engine/table/table_keys.h"
#include "serde/status.h"

namespace weir {
namespace {

struct AggregateSettings {
  Fields keys;
  std::vector<AggregateCall> calls;
  std::string input_schema;
  std::string group_schema;  // The keys, then each call's state.
};

class TableAggregate final : public AggregateKernel {
 public:
  explicit TableAggregate(const OperatorSetup& setup)
      : settings_(DecodeOrThrow<AggregateSettings>(Argument(setup.spec, 0))),
        key_fields_(FirstFields(settings_.keys.size())),
        input_keys_(settings_.keys),
        group_keys_(key_fields_),
        groups_(DecodeSchema(settings_.group_schema)) {
    const SchemaRef input = DecodeSchema(settings_.input_schema);
    for (const AggregateCall& call : settings_.calls) {
      accumulators_.push_back(Accumulator::Make(call, *input).value());
      accumulators_.back()->LimitState(setup.workspace.memory_limit);
    }
  }

  KeyReader& input_keys() override { return input_keys_; }
  KeyReader& group_keys() override { return group_keys_; }
  bool input_is_group() const override { return false; }

  void Add(Batch& batch, const uint32_t* ids) override {
    const TableBatch& rows = TableBatch::From(batch);
    AddKeys(rows, settings_.keys, ids);
    for (const auto& accumulator : accumulators_) {
      accumulator->Add(rows.columns(), 0, rows.size(), ids, groups_.size());
    }
  }

  void Merge(Batch& batch, const uint32_t* ids) override {
    const TableBatch& rows = TableBatch::From(batch);
    AddKeys(rows, key_fields_, ids);
    for (size_t i = 0; i < accumulators_.size(); ++i) {
      accumulators_[i]->Merge(rows.column(key_fields_.size() + i), 0, rows.size(), ids,
                              groups_.size());
    }
  }

  Batch& groups() override {
    if (std::exchange(changed_, false)) {
      for (size_t i = 0; i < accumulators_.size(); ++i) {
        groups_.column(key_fields_.size() + i).View(accumulators_[i]->States());
      }
    }
    return groups_;
  }

  size_t MeasureGroups() override {
    size_t bytes = 0;
    for (const int key : key_fields_) bytes += groups_.column(key).bytes();
    for (const auto& accumulator : accumulators_) bytes += accumulator->bytes();
    return bytes;
  }

  // Turns accumulated rows into results, which may view them.
  void Finish(const TableBatch& groups, TableBatch& out) {
    for (const int key : key_fields_) out.column(key).View(groups.column(key));
    for (size_t i = 0, at = key_fields_.size(); i < accumulators_.size(); ++i, ++at) {
      accumulators_[i]->Finish(groups.column(at), out.column(at));
    }
    out.SetSize(groups.size());
  }

  // What an aggregate with no key makes of no rows.
  void FinishEmpty(TableBatch& out) {
    for (size_t i = 0; i < accumulators_.size(); ++i) {
      accumulators_[i]->Reset(1);
      accumulators_[i]->Finish(accumulators_[i]->States(), out.column(i));
    }
    out.SetSize(1);
  }

  bool has_keys() const { return !key_fields_.empty(); }

 private:
  void AddKeys(const TableBatch& rows, const Fields& keys, const uint32_t* ids) {
    if (groups_.empty()) {
      for (const auto& accumulator : accumulators_) accumulator->Reset(0);
    }
    changed_ = true;
    const uint32_t known = groups_.size();
    const size_t size = rows.size();
    uint32_t highest = 0;
    for (size_t row = 0; row < size; ++row) highest = std::max(highest, ids[row]);
    if (highest < known) return;
    groups_.SetSize(highest + 1);
    if (highest + 1 - known == size) {
      for (size_t i = 0; i < keys.size(); ++i) {
        groups_.column(i).Append(rows.column(keys[i]), 0, size);
      }
      return;
    }
    // Backwards, so that each group is left with its first row. The last place takes the old ones.
    std::array<RowIndex, kBatchRows + 1> firsts;
    for (size_t row = size; row-- > 0;)
      firsts[std::min<uint32_t>(ids[row] - known, kBatchRows)] = row;
    for (size_t i = 0; i < keys.size(); ++i) {
      groups_.column(i).AppendRows(rows.column(keys[i]), {firsts.data(), highest + 1 - known});
    }
  }

  const AggregateSettings settings_;
  const Fields key_fields_;
  TableKeys input_keys_;
  TableKeys group_keys_;
  TableBatch groups_;
  std::vector<std::unique_ptr<Accumulator>> accumulators_;
  bool changed_ = false;
};

class AggregateOperator final : public Operator {
 public:
  explicit AggregateOperator(OperatorSetup& setup)
      : Operator(setup),
        kernel_(setup),
        aggregator_(workspace_, kernel_),
        out_(OutputSchema(spec_)) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    bool empty = true;
    const auto input = [&](BatchSink sink) {
      return Pull(0, partition, [&](Batch& batch) {
        return CatchBadData(spec_.label, [&] { return sink(batch); });
      });
    };
    const auto finish = [&](Batch& groups) {
      empty = false;
      kernel_.Finish(TableBatch::From(groups), out_);
      return emit(out_);
    };
    WEIR_RETURN_IF_ERROR(CatchBadData(
        spec_.label, [&] { return aggregator_.Reduce(input, spec_.after_shuffle, finish); }));
    if (!empty || kernel_.has_keys()) return absl::OkStatus();
    kernel_.FinishEmpty(out_);
    return emit(out_);
  }

  TableAggregate kernel_;
  Aggregator aggregator_;
  TableBatch out_;
};

std::unique_ptr<Operator> NewPartialAggregate(OperatorSetup& setup) {
  return NewCombiningShuffle(
      setup, [](OperatorSetup& of, RecordCursor&) -> std::unique_ptr<AggregateKernel> {
        return std::make_unique<TableAggregate>(of);
      });
}

// REQUIRES: each call has an Accumulator.
TableNode FoldGroups(const std::string& label, const TableNode& input, const Fields& keys,
                     const std::vector<AggregateCall>& calls) {
  arrow::FieldVector results = PickFields(*input.schema, keys);
  arrow::FieldVector states = results;
  for (const AggregateCall& call : calls) {
    const std::unique_ptr<Accumulator> accumulator = Accumulator::Make(call, *input.schema).value();
    results.push_back(arrow::field(call.function, accumulator->result_type()));
    states.push_back(arrow::field(call.function, accumulator->state_type()));
  }
  const RecordType shuffled = TableType(arrow::Schema(states));
  TableBuilder builder(label, kFactoryId<MakeOperator<AggregateOperator>>, arrow::schema(results));
  builder.AddArgument(serde::EncodeValue(
      AggregateSettings{keys, calls, EncodeSchema(*input.schema), shuffled.parameters}));
  Node& node = builder.node();
  node.op.takes_memory = node.shrinks = true;
  if (keys.empty()) node.most_bytes = 0;
  const FactoryId writer = kFactoryId<NewPartialAggregate>;
  NodeInput& read = keys.empty() ? builder.Gather(input, writer)
                                 : builder.Shuffle(input, Exchange::kByKey, writer);
  read.key = read.carried = keys;
  read.shuffled = shuffled;
  read.writer.label = "Partial" + label;
  return builder.Finish();
}

// Calls that can share one pass over the input.
struct Pass {
  bool ordered;  // Quantiles.
  bool distinct;
  Fields columns;  // The one to order by, and those that must be distinct.
  std::optional<int> filter;

  bool operator==(const Pass&) const = default;
};

Pass PassOf(const AggregateCall& call) {
  const bool ordered = IsQuantile(call.function);
  if (HasDistinct(call)) return {ordered, true, call.arguments, call.filter};
  if (ordered) return {true, false, {call.arguments[0]}, call.filter};
  return {};
}

// Leaves the keys and the calls' columns, in that order, and renumbers both.
Fields TakeUsedColumns(Fields& keys, std::vector<AggregateCall>& calls) {
  Fields used = std::exchange(keys, FirstFields(keys.size()));
  const auto renumber = [&](int& column) {
    const auto at = std::ranges::find(used, column) - used.begin();
    if (std::cmp_equal(at, used.size())) used.push_back(column);
    column = static_cast<int>(at);
  };
  for (AggregateCall& call : calls) {
    std::ranges::for_each(call.arguments, renumber);
    if (call.filter.has_value()) renumber(*call.filter);
    call.distinct = false;
  }
  return used;
}

// Yields every group, even one whose rows all fail the filter.
TableNode RunPass(const std::string& label, TableNode input, Fields keys, const Pass& pass,
                  std::vector<AggregateCall> calls) {
  if (pass.distinct) {
    input = FoldGroups("Distinct for " + label, input, TakeUsedColumns(keys, calls), {});
  }
  if (pass.ordered) {
    if (pass.filter.has_value()) {
      input = AddMasked(input, calls[0].arguments[0], *calls[0].filter);
      for (AggregateCall& call : calls) {
        call.arguments[0] = input.schema->num_fields() - 1;
        call.filter.reset();
      }
    }
    input = Select("Project for " + label, input, TakeUsedColumns(keys, calls));
    std::vector<WindowCall> quantiles;
    for (AggregateCall& call : calls) {
      const int column = input.schema->num_fields() + static_cast<int>(quantiles.size());
      quantiles.push_back(
          {.call = std::exchange(call, {.function = "first", .arguments = {column}}),
           .frame = {.last = std::nullopt}});
    }
    input = Window("Quantiles for " + label, input, keys, {}, quantiles);
  }
  return FoldGroups(label, input, keys, calls);
}

// Both have the same groups. Yields the columns of `left`, then the results of `right`.
TableNode JoinGroups(const std::string& label, const TableNode& left, const TableNode& right,
                     int keys) {
  JoinSpec spec = {.columns = AllFields(left)};
  for (int key = 0; key < keys; ++key) spec.keys.push_back({key, key, true});
  for (int column = keys; column < right.schema->num_fields(); ++column) {
    spec.columns.push_back(left.schema->num_fields() + column);
  }
  return Join("Join the parts of " + label, left, right, spec);
}

}  // namespace

// NOLINTNEXTLINE(performance-unnecessary-value-param): as for the other operators.
TableNode Aggregate(std::string label, const TableNode& input, const std::vector<int>& keys,
                    const std::vector<AggregateCall>& calls) {
  std::vector<Pass> passes;
  for (const AggregateCall& call : calls) {
    if (!std::ranges::contains(passes, PassOf(call))) passes.push_back(PassOf(call));
  }
  if (passes.empty()) passes.emplace_back();
  TableNode result;
  Fields columns = FirstFields(keys.size() + calls.size());
  int next = static_cast<int>(keys.size());
  for (const Pass& pass : passes) {
    std::vector<AggregateCall> members;
    for (size_t i = 0; i < calls.size(); ++i) {
      if (PassOf(calls[i]) != pass) continue;
      members.push_back(calls[i]);
      columns[keys.size() + i] = next++;
    }
    const TableNode part = RunPass(label, input, keys, pass, std::move(members));
    result = result.node == nullptr ? part : JoinGroups(label, result, part, keys.size());
  }
  return Select("Project for " + label, result, columns);
}

}  // namespace weir
