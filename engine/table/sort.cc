// The operators that put rows in order, or take them by their place in it.

#include <algorithm>
#include <limits>
#include <utility>

#include "engine/executor/narrow_operators.h"
#include "engine/executor/output_sinks.h"
#include "engine/executor/parameters.h"
#include "engine/shuffle/sequential_writer.h"
#include "engine/table/operators.h"
#include "engine/table/table_batch.h"
#include "engine/table/table_builder.h"
#include "engine/table/table_keys.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr uint64_t kAllRows = std::numeric_limits<uint64_t>::max();

// Rows [first, second) of a table.
using RowRange = std::pair<uint64_t, uint64_t>;

// Writes a task's first rows as partition 0, and then stops the task.
class FirstRowsSink final : public Operator {
 public:
  explicit FirstRowsSink(OperatorSetup& setup)
      : Operator(setup),
        wanted_(DecodeOrThrow<RowRange>(Argument(spec_, 0)).second),
        out_(workspace_, task_.attempt, 0, stats().traffic),
        writer_(out_, false),
        last_(OutputSchema(spec_)) {
    task_.satisfied = wanted_ == 0;
  }

 private:
  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    return Pull(0, partition, [&](Batch& batch) {
      if (batch.size() < wanted_) {
        wanted_ -= batch.size();
        return writer_.Add(batch, 0);
      }
      last_.Keep(batch, 0, wanted_);
      WEIR_RETURN_IF_ERROR(writer_.Add(last_, 0));
      task_.satisfied = true;
      return absl::AbortedError("no more rows are wanted");
    });
  }

  absl::Status Commit() override {
    WEIR_RETURN_IF_ERROR(writer_.Flush());
    WEIR_ASSIGN_OR_RETURN(task_.outcome.output, out_.Commit());
    task_.outcome.result = serde::EncodeValue<uint64_t>(stats().traffic.rows);
    return absl::OkStatus();
  }

  uint64_t wanted_;
  OutputWriter out_;
  SequentialWriter writer_;
  TableBatch last_;
};

class LimitOperator final : public Operator {
 public:
  explicit LimitOperator(OperatorSetup& setup)
      : Operator(setup),
        range_(DecodeOrThrow<RowRange>(Argument(spec_, 0))),
        out_(OutputSchema(spec_)) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    uint64_t first = 0;
    return Pull(0, partition, [&](Batch& batch) {
      const auto inside = [&](uint64_t row) {
        return std::clamp<uint64_t>(row, first, first + batch.size()) - first;
      };
      out_.Clear();
      out_.Keep(batch, inside(range_.first), inside(range_.second));
      first += batch.size();
      return emit(out_);
    });
  }

  const RowRange range_;
  TableBatch out_;
};

// Drops the rows that come after `limit` others, judging by the start of their first key. That
// spares a top-n nearly all of its sorting.
class Contenders final : public SelectOperator {
 public:
  explicit Contenders(OperatorSetup& setup)
      : SelectOperator(setup),
        key_reader_(DecodeOrThrow<std::vector<SortKey>>(Argument(spec_, 0))),
        limit_(DecodeOrThrow<uint64_t>(spec_.parameters)) {}

 private:
  size_t Select(const Batch& batch, RowIndex* kept) override {
    key_reader_.Read(batch, keys_);
    size_t count = 0;
    for (size_t row = 0; row < batch.size(); ++row) {
      const uint64_t word = keys_.are_words() ? keys_.words()[row] : PrefixWord(keys_.views()[row]);
      if (word > bound_) continue;
      kept[count++] = row;
      if (word < bound_) least_.push_back(word);
    }
    if (least_.size() >= 2 * limit_) {
      std::ranges::nth_element(least_, least_.begin() + limit_ - 1);
      least_.resize(limit_);
      bound_ = least_.back();
    }
    return count;
  }

  TableKeys key_reader_;
  Keys keys_;
  const size_t limit_;
  std::vector<uint64_t> least_;
  uint64_t bound_ = ~uint64_t{0};
};

template <std::unique_ptr<Operator> (*New)(OperatorSetup&, KernelFactory<KeyReader>)>
std::unique_ptr<Operator> WithSortKeys(OperatorSetup& setup) {
  return New(setup, [](OperatorSetup& of, RecordCursor&) -> std::unique_ptr<KeyReader> {
    return std::make_unique<TableKeys>(DecodeOrThrow<std::vector<SortKey>>(Argument(of.spec, 0)));
  });
}

TableBuilder SortBuilder(std::string label, const TableNode& input,
                         const std::vector<SortKey>& keys, uint64_t limit) {
  TableBuilder builder(std::move(label), kFactoryId<WithSortKeys<NewSort>>, input.schema);
  builder.AddArgument(serde::EncodeValue(keys));
  builder.node().op.parameters = SortParameters(limit);
  builder.node().op.takes_memory = true;
  return builder;
}

void BoundSize(uint64_t rows, const TableNode& table, Node& node) {
  constexpr uint64_t kBytesPerValue = 16;
  if (rows >> 32 != 0) return;
  node.most_bytes = static_cast<int64_t>(rows * kBytesPerValue * (AllFields(table).size() + 1));
}

}  // namespace

TableNode Limit(std::string label, const TableNode& input, int64_t offset,
                std::optional<int64_t> count) {
  const RowRange range(offset,
                       count.has_value() ? static_cast<uint64_t>(offset) + *count : kAllRows);
  TableBuilder builder(std::move(label), kFactoryId<MakeOperator<LimitOperator>>, input.schema);
  builder.AddArgument(serde::EncodeValue(range));
  NodeInput& gathered = builder.Gather(input, kFactoryId<MakeOperator<FirstRowsSink>>);
  if (count.has_value()) gathered.enough_rows = range.second;
  BoundSize(range.second - range.first, input, builder.node());
  return builder.Finish();
}

TableNode Sort(std::string label, const TableNode& input, const std::vector<SortKey>& keys,
               std::optional<int64_t> limit) {
  // Every partition sends so many rows to one task.
  constexpr int64_t kMostTopRows = 20'000;
  if (limit == 0 || keys.empty()) return Limit(std::move(label), input, 0, limit);
  if (limit.has_value() && *limit <= kMostTopRows) {
    TableBuilder each = SortBuilder(label, input, keys, *limit);
    TableBuilder contenders("Preselect for " + label, kFactoryId<MakeOperator<Contenders>>,
                            input.schema);
    contenders.AddArgument(serde::EncodeValue(std::vector<SortKey>{keys.front()}));
    contenders.node().op.parameters = serde::EncodeValue<uint64_t>(*limit);
    contenders.Read(input, {});
    each.Read(contenders.Finish(), {});
    TableBuilder all = SortBuilder(std::move(label), input, keys, *limit);
    all.Gather(each.Finish());
    BoundSize(*limit, input, all.node());
    return all.Finish();
  }
  TableBuilder builder = SortBuilder(std::move(label), input, keys, limit.value_or(kAllRows));
  NodeInput& shuffled =
      builder.Shuffle(input, Exchange::kByRange, kFactoryId<WithSortKeys<NewRangeShuffle>>);
  shuffled.sampler = shuffled.writer;
  shuffled.sampler.label = "Sample for " + builder.node().op.label;
  shuffled.sampler.factory = kFactoryId<WithSortKeys<NewKeySampler>>;
  shuffled.choose_ranges = ChooseRanges;
  const TableNode sorted = builder.Finish();
  return limit.has_value() ? Limit("Limit " + std::to_string(*limit), sorted, 0, limit) : sorted;
}

TableNode SortWithin(std::string label, const TableNode& input, const Fields& partition,
                     const std::vector<SortKey>& order) {
  std::vector<SortKey> keys;
  for (const int column : partition) keys.push_back({column});
  keys.append_range(order);
  if (keys.empty()) return Limit("Gather all rows", input, 0, std::nullopt);
  TableBuilder builder = SortBuilder(std::move(label), input, keys, kAllRows);
  if (partition.empty()) {
    builder.Gather(input);
  } else {
    builder.ShuffleByKey(input, partition, AllFields(input));
  }
  return builder.Finish();
}

}  // namespace weir
