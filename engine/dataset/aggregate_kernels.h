#pragma once

// The typed loops of ReduceByKey, AggregateByKey and Distinct.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "engine/dataset/key_readers.h"
#include "engine/dataset/typed_batch.h"
#include "engine/dataset/user_function.h"
#include "engine/keyed/kernels.h"
#include "engine/storage/growth_estimate.h"

namespace weir::internal {

// A policy starts a Row of the groups from an input record, and folds more into it.
template <typename K, typename V, typename Fn>
struct ReducePolicy {
  using Input = std::pair<K, V>;
  using Row = Input;
  using Total = V;
  template <typename T>
  using KeyOf = FirstAsKey<T>;

  explicit ReducePolicy(const OperatorSetup& setup) : fn(setup) {}
  void Merge(Row& group, const Row& other) { Fold(fn, group.second, other.second); }

  Fn fn;
};

template <typename K, typename V, typename A, typename AddFn, typename MergeFn>
struct AggregatePolicy {
  using Input = std::pair<K, V>;
  using Row = std::pair<K, A>;
  using Total = A;
  template <typename T>
  using KeyOf = FirstAsKey<T>;

  explicit AggregatePolicy(const OperatorSetup& setup)
      : zero(DecodeOrThrow<A>(setup.spec.parameters)), add(setup), merge(setup) {}

  Row Start(Input& input) {
    A total = zero;
    Fold(add, total, input.second);
    return {std::move(input.first), std::move(total)};
  }
  void Add(Row& group, const Input& input) { Fold(add, group.second, input.second); }
  void Merge(Row& group, const Row& other) { Fold(merge, group.second, other.second); }

  A zero;
  AddFn add;
  MergeFn merge;
};

template <typename T>
struct DistinctPolicy {
  using Input = T;
  using Row = T;
  using Total = bool;
  template <typename U>
  using KeyOf = RecordAsKey<U>;

  explicit DistinctPolicy(const OperatorSetup& /*setup*/) {}
  void Merge(Row& /*group*/, const Row& /*other*/) {}
};

template <typename Policy>
class TypedAggregate final : public AggregateKernel {
  using Input = typename Policy::Input;
  using Row = typename Policy::Row;
  using Total = typename Policy::Total;
  static constexpr bool kInputIsGroup = !requires { &Policy::Start; };

 public:
  TypedAggregate(OperatorSetup& setup, RecordCursor& cursor) : policy_(setup), cursor_(cursor) {}

  KeyReader& input_keys() override { return input_keys_; }
  KeyReader& group_keys() override { return group_keys_; }
  bool input_is_group() const override { return kInputIsGroup; }
  Batch& groups() override { return groups_; }

  void Add(Batch& batch, const uint32_t* ids) override {
    if constexpr (kInputIsGroup) {
      Merge(batch, ids);
    } else {
      Accumulate<Input>(
          batch, ids, [&](Input& input) { return policy_.Start(input); },
          [&](Row& group, const Input& input) { policy_.Add(group, input); });
    }
  }

  void Merge(Batch& batch, const uint32_t* ids) override {
    Accumulate<Row>(
        batch, ids, [](Row& row) { return std::move(row); },
        [&](Row& group, const Row& other) { policy_.Merge(group, other); });
  }

  size_t MeasureGroups() override {
    if constexpr (!serde::kHasHeap<Total>) {
      return groups_.kept_bytes();
    } else {
      if (growth_.IsStale(groups_)) growth_.Measure(groups_);
      if (pinned_bytes_ > 2 * growth_.Estimate(groups_) + kBatchBytes) DropUnviewedBytes();
      return growth_.Estimate(groups_) + pinned_bytes_;
    }
  }

 private:
  void DropUnviewedBytes() {
    TypedBatch<Row> live;
    live.Keep(groups_);
    groups_.Clear();
    groups_.Keep(live);
    growth_.Measure(groups_);
    pinned_bytes_ = 0;
  }

  template <typename Value>
  void Pin(Value& value) {
    groups_.Pin(value);
    pinned_bytes_ += serde::HeapBytes(value);
  }

  template <typename In, typename Combine>
  [[gnu::always_inline]] void CombineRow(Row& group, In& input, Combine combine) {
    if constexpr (!serde::kHasViews<Total>) {
      combine(group, input);
    } else if constexpr (std::is_same_v<In, Row> ||
                         (serde::kHasViews<decltype(input.second)> &&
                          std::is_trivially_destructible_v<decltype(input.second)>)) {
      Pin(input.second);  // The total may come to view it, and may be far larger.
      combine(group, input);
    } else {
      combine(group, input);
      Pin(group.second);
    }
  }

  template <typename In, typename Start, typename Combine>
  void Accumulate(Batch& batch, const uint32_t* ids, Start start, Combine combine) {
    const absl::Span<In> rows = RowsOf<In>(batch);
    if constexpr (serde::kHasHeap<Total>) {
      if (groups_.empty()) {
        growth_.Measure(groups_);
        pinned_bytes_ = 0;
      }
      growth_.AddInput(batch.MeasureRows(rows.size()));
    }
    groups_.Reserve(groups_.size() + rows.size());
    Row* groups = groups_.data();
    // A pass of its own keeps more cache misses in flight than the loop below could.
    if (groups_.size() * sizeof(Row) > kBatchBytes) {
      for (size_t row = 0; row < rows.size(); ++row) {
        __builtin_prefetch(reinterpret_cast<char*>(groups + ids[row] + 1) - 1);
      }
    }
    cursor_.batch = &batch;
    cursor_.Guard([&] {
      for (size_t row = 0, known = groups_.size(); row < rows.size(); ++row) {
        cursor_.row = row;
        if (ids[row] == known) {
          groups_.KeepRow([&] { return start(rows[row]); });
          ++known;
          continue;
        }
        CombineRow(groups[ids[row]], rows[row], combine);
      }
    });
  }

  Policy policy_;
  RecordCursor& cursor_;
  typename Policy::template KeyOf<Input> input_keys_;
  typename Policy::template KeyOf<Row> group_keys_;
  TypedBatch<Row> groups_;
  GrowthEstimate growth_;
  size_t pinned_bytes_ = 0;
};

}  // namespace weir::internal
