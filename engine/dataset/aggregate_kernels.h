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
      // Totals change size. Measuring them only after input in proportion keeps the cost linear.
      if (unmeasured_bytes_ > measured_bytes_ / 8) {
        measured_bytes_ = groups_.MeasureRows(groups_.size());
        unmeasured_bytes_ = 0;
      }
      return measured_bytes_ + unmeasured_bytes_ + pinned_bytes_;
    }
  }

 private:
  template <typename In, typename Start, typename Combine>
  void Accumulate(Batch& batch, const uint32_t* ids, Start start, Combine combine) {
    if (groups_.empty()) measured_bytes_ = unmeasured_bytes_ = pinned_bytes_ = 0;
    const absl::Span<In> rows = RowsOf<In>(batch);
    if constexpr (serde::kHasHeap<Total>) unmeasured_bytes_ += batch.MeasureRows(rows.size());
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
        combine(groups[ids[row]], rows[row]);
        if constexpr (serde::kHasViews<Total>) {
          groups_.Pin(groups[ids[row]].second);  // It may now view the input.
          pinned_bytes_ += serde::HeapBytes(groups[ids[row]].second);
        }
      }
    });
  }

  Policy policy_;
  RecordCursor& cursor_;
  typename Policy::template KeyOf<Input> input_keys_;
  typename Policy::template KeyOf<Row> group_keys_;
  TypedBatch<Row> groups_;
  size_t measured_bytes_ = 0;
  size_t unmeasured_bytes_ = 0;
  size_t pinned_bytes_ = 0;
};

}  // namespace weir::internal
