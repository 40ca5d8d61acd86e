// The aggregate functions that keep some of their values, of any type.

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/type.h"
#include "engine/plan/flags.h"
#include "engine/storage/counting_sort.h"
#include "engine/table/accumulator.h"
#include "engine/table/bad_data.h"
#include "engine/table/table_keys.h"

namespace weir {
namespace {

TypeRef StructOf(const std::vector<TypeRef>& types) {
  arrow::FieldVector fields;
  for (const TypeRef& type : types)
    fields.push_back(arrow::field(absl::StrCat(fields.size()), type));
  return arrow::struct_(fields);
}

// Keeps one row of each group, and yields its first argument. The last one orders the rows.
class Pick final : public Accumulator {
 public:
  enum class Rule : uint8_t { kFirst, kLast, kLeast, kGreatest };

  Pick(const std::vector<TypeRef>& types, Rule rule, bool skips_nulls)
      : Accumulator(StructOf(types), types[0], skips_nulls),
        rule_(rule),
        order_(std::vector<SortKey>{{static_cast<int>(types.size()) - 1}}),
        pool_(*state_type()) {}

  const Column& States() override {
    Column live = pool_.NewEmpty();
    live.AppendRowsOrNulls(pool_, chosen_);
    pool_ = std::move(live);
    live_bytes_ = pool_.bytes();
    for (size_t group = 0; group < groups_; ++group) {
      if (chosen_[group] != Column::kNoRow) chosen_[group] = group;
    }
    return pool_;
  }

  size_t bytes() const override {
    const size_t rows = pool_.bytes() + groups_ * sizeof(RowIndex);
    return is_ordered() ? 2 * rows + groups_ * (sizeof(std::string) + sizeof(uint64_t)) : rows;
  }

  void MergeRanges(RowIndexes begins, RowIndexes ends, Column& out) override {
    std::vector<RowIndex> rows(begins.size());
    FoldRanges<RowIndex>(
        begins, ends, Column::kNoRow,
        [&](RowIndex group) { return chosen_[group] == Column::kNoRow ? Column::kNoRow : group; },
        [&](RowIndex a, RowIndex b) {
          if (a == Column::kNoRow || b == Column::kNoRow) return std::min(a, b);
          return Replaces(is_ordered() ? std::string_view(best_[b]) : "", a) ? b : a;
        },
        [&](size_t i, RowIndex group) {
          rows[i] = group == Column::kNoRow ? group : chosen_[group];
        });
    out.AppendRowsOrNulls(pool_, rows);
  }

  void Finish(const Column& states, Column& out) override { out.View(states.children()[0]); }

 private:
  bool is_ordered() const { return rule_ >= Rule::kLeast; }

  // Whether a later row with this key takes the place of the group's.
  bool Replaces(std::string_view key, size_t group) const {
    if (!is_ordered()) return rule_ == Rule::kLast;
    return rule_ == Rule::kLeast ? key < best_[group] : key > best_[group];
  }

  void Clear() override {
    pool_.Clear();
    chosen_.clear();
    best_.clear();
    bounds_.clear();
    live_bytes_ = 0;
  }

  void Grow(size_t count, bool /*certain*/) override {
    chosen_.resize(chosen_.size() + count, Column::kNoRow);
    if (!is_ordered()) return;
    best_.resize(chosen_.size());
    bounds_.resize(chosen_.size(), ~uint64_t{0});
  }

  // Reads the keys, and lists the rows that do not lose on their first eight bytes.
  RowIndexes Contend(absl::Span<const Column> arguments, RowIndexes ids, RowIndex* rows) {
    order_.Read(arguments, ids.size(), keys_);
    const uint64_t flip = rule_ == Rule::kGreatest ? ~uint64_t{0} : 0;
    size_t count = 0;
    for (size_t row = 0; row < ids.size(); ++row) {
      const uint64_t word =
          flip ^ (keys_.are_words() ? keys_.words()[row] : PrefixWord(keys_.views()[row]));
      uint64_t& bound = bounds_[ids[row]];
      rows[count] = row;
      count += static_cast<size_t>(word <= bound);
      bound = std::min(bound, word);
    }
    return {rows, count};
  }

  void AddRows(absl::Span<const Column> arguments, RowIndexes ids) override {
    std::array<RowIndex, kBatchRows> contenders;
    const RowIndexes rows =
        is_ordered() ? Contend(arguments, ids, contenders.data()) : FirstRows(ids.size());
    const size_t first = pool_.size();
    winners_.clear();
    for (const RowIndex row : rows) {
      RowIndex& chosen = chosen_[ids[row]];
      uint64_t scratch = 0;
      const std::string_view key = is_ordered() ? keys_.Bytes(row, scratch) : "";
      if (chosen != Column::kNoRow && !Replaces(key, ids[row])) continue;
      if (is_ordered()) best_[ids[row]] = key;
      if (chosen == Column::kNoRow || chosen < first) {
        chosen = first + winners_.size();
        winners_.emplace_back();
      }
      winners_[chosen - first] = row;
    }
    pool_.AppendValues(winners_.size());
    for (size_t i = 0; i < arguments.size(); ++i) {
      pool_.MutableChild(i).AppendRows(arguments[i], winners_);
    }
    if (pool_.bytes() > 2 * live_bytes_ + kBatchBytes / 8) States();
  }

  void MergeStates(const Column& states, RowIndexes ids) override {
    AddRows(states.children(), ids);
  }

  const Rule rule_;
  TableKeys order_;
  Keys keys_;
  Column pool_;  // Rows that were chosen at some time.
  size_t live_bytes_ = 0;
  std::vector<RowIndex> chosen_;   // By group, in the pool.
  std::vector<std::string> best_;  // By group: the chosen row's key.
  std::vector<uint64_t> bounds_;   // The same as a word that is least for the best.
  std::vector<RowIndex> winners_;
};

// Keeps every value, in order. To join strings, it keeps each after its separator.
class Collection final : public Accumulator {
 public:
  Collection(const TypeRef& element, bool joins)
      : Accumulator(arrow::list(element), joins ? element : arrow::list(element), joins),
        joins_(joins),
        elements_(*element),
        lists_(*state_type()) {}

  const Column& States() override {
    CountingSort(owners_, groups_, order_, ends_);
    lists_.Clear();
    lists_.MutableChild(0).AppendRows(elements_, order_);
    for (const uint32_t end : ends_) EndList(end, lists_);
    return lists_;
  }

  size_t bytes() const override {
    return 2 * (elements_.bytes() + (owners_.size() + groups_) * sizeof(uint32_t));
  }

  void MergeRanges(RowIndexes begins, RowIndexes ends, Column& out) override {
    const Column& lists = States();
    Column& elements = out.MutableChild(0);
    for (size_t i = 0; i < begins.size(); ++i) {
      elements.Append(lists.children()[0], lists.offsets()[begins[i]], lists.offsets()[ends[i]]);
      EndList(elements.size(), out);
    }
  }

  void Finish(const Column& states, Column& out) override {
    if (!joins_) return out.View(states);
    out.Clear();
    const Column& parts = states.children()[0];
    for (size_t row = 0; row < states.size(); ++row) {
      if (states.IsNull(row)) {
        out.AppendNulls(1);
        continue;
      }
      const uint64_t begin = parts.offsets()[states.offsets()[row] + 1];
      out.AppendBytes({parts.data() + begin, parts.offsets()[states.offsets()[row + 1]] - begin});
    }
  }

 private:
  static void EndList(uint64_t end, Column& lists) {
    if (end == lists.offsets()[lists.size()]) return lists.AppendNulls(1);
    lists.AppendList(end);
  }

  void Clear() override {
    elements_.Clear();
    owners_.clear();
  }

  void Grow(size_t /*count*/, bool /*certain*/) override {}

  void AddRows(absl::Span<const Column> arguments, RowIndexes ids) override {
    if (joins_) {
      for (size_t row = 0; row < ids.size(); ++row) {
        elements_.AppendBytes(arguments.size() > 1 ? arguments[1].Bytes(row) : ",");
        elements_.AppendBytes(arguments[0].Bytes(row));
        owners_.insert(owners_.end(), 2, ids[row]);
      }
    } else {
      elements_.Append(arguments[0], 0, ids.size());
      owners_.append_range(ids);
    }
    CheckSize();
  }

  void MergeStates(const Column& states, RowIndexes ids) override {
    const uint64_t* offsets = states.offsets();
    elements_.Append(states.children()[0], offsets[0], offsets[ids.size()]);
    for (size_t row = 0; row < ids.size(); ++row) {
      owners_.insert(owners_.end(), offsets[row + 1] - offsets[row], ids[row]);
    }
    CheckSize();
  }

  // Groups that do not fit together are spilled and split, until a large one is alone.
  void CheckSize() const {
    const size_t limit = std::min(most_state_bytes_, size_t{1} << 30);
    if (groups_ > 1 || elements_.bytes() <= limit) return;
    throw BadData(absl::StrCat(
        "one group's ", joins_ ? "string_agg" : "list", " is larger than ",
        FormatByteSize(static_cast<int64_t>(limit)), ", which is all that a task can hold; ",
        limit == most_state_bytes_ ? "raise --memory, or " : "", "group by more columns"));
  }

  const bool joins_;
  Column elements_;
  std::vector<uint32_t> owners_;  // The group of each element.
  std::vector<RowIndex> order_;
  std::vector<uint32_t> ends_;
  Column lists_;
};

}  // namespace

std::unique_ptr<Accumulator> NewValueAccumulator(std::string_view function,
                                                 const std::vector<TypeRef>& types) {
  using enum Pick::Rule;
  const auto is_text = [](const TypeRef& type) {
    return type->id() == arrow::Type::STRING || type->id() == arrow::Type::NA;
  };
  if (types.empty() || types.size() > 2) return nullptr;
  if (function == "string_agg" && std::ranges::all_of(types, is_text)) {
    return std::make_unique<Collection>(arrow::utf8(), true);
  }
  if (function == (types.size() == 1 ? "min" : "arg_min")) {
    return std::make_unique<Pick>(types, kLeast, true);
  }
  if (function == (types.size() == 1 ? "max" : "arg_max")) {
    return std::make_unique<Pick>(types, kGreatest, true);
  }
  if (types.size() != 1) return nullptr;
  if (function == "first") return std::make_unique<Pick>(types, kFirst, false);
  if (function == "last") return std::make_unique<Pick>(types, kLast, false);
  if (function == "any_value") return std::make_unique<Pick>(types, kFirst, true);
  if (function == "list") return std::make_unique<Collection>(types[0], false);
  return nullptr;
}

}  // namespace weir
