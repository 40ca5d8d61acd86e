#pragma once

// The typed loops of the operators that call a function on each record.

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "engine/dataset/emitter.h"
#include "engine/dataset/group.h"
#include "engine/dataset/typed_batch.h"
#include "engine/dataset/user_function.h"
#include "engine/executor/narrow_operators.h"
#include "engine/executor/operator.h"
#include "serde/status.h"

namespace weir::internal {

// Each step turns one record into any number. kReadsOnly says that it leaves the record unchanged.
struct MapStep {
  static constexpr bool kReadsOnly = true;
  template <typename In, typename Out, typename Fn>
  static void Apply(In& record, Fn& fn, Outlet<Out>& out, Emitter<Out>& /*emit*/) {
    out.Add([&]() -> Out { return fn.OnRecord(record); });
  }
};

struct FlatMapStep {
  static constexpr bool kReadsOnly = true;
  template <typename In, typename Out, typename Fn>
  static void Apply(In& record, Fn& fn, Outlet<Out>& /*out*/, Emitter<Out>& emit) {
    static_assert(std::is_void_v<decltype(fn.OnRecord(record, emit))>,
                  "A FlatMap function passes its records to `emit`, and returns nothing or an "
                  "absl::Status.");
    fn.OnRecord(record, emit);
  }
};

struct MapValuesStep {
  static constexpr bool kReadsOnly = false;
  template <typename In, typename Out, typename Fn>
  static void Apply(In& record, Fn& fn, Outlet<Out>& out, Emitter<Out>& /*emit*/) {
    out.Add([&] { return Out(std::move(record.first), fn.OnRecord(record.second)); });
  }
};

struct KeyByStep {
  static constexpr bool kReadsOnly = false;
  template <typename In, typename Out, typename Fn>
  static void Apply(In& record, Fn& fn, Outlet<Out>& out, Emitter<Out>& /*emit*/) {
    if constexpr (serde::kHasViews<typename Out::first_type>) {
      // The key may view a string inside the record, which a move would change.
      out.Add([&] { return Out(fn.OnRecord(record), record); });
    } else {
      out.AddLasting([&] { return Out(fn.OnRecord(record), std::move(record)); });
    }
  }
};

template <typename In, typename Out, typename Fn, typename Step>
class TransformOperator final : public Operator {
 public:
  explicit TransformOperator(OperatorSetup& setup) : Operator(setup), fn_(setup) {
    if (Step::kReadsOnly) inputs_[0]->PromiseReadOnly();
  }

  std::string Origin(size_t row) const override {
    const auto next = std::upper_bound(
        added_before_.begin(), added_before_.begin() + cursor_.row + 1, out_.flushed() + row);
    return inputs_[0]->Origin(next - added_before_.begin() - 1);
  }

 private:
  absl::Status Run(uint32_t partition, BatchSink sink) override {
    Emitter<Out>& emit = out_.Connect(sink);
    return Pull(0, partition, [&](Batch& batch) {
      const absl::Span<In> rows = RowsOf<In>(batch);
      cursor_.batch = &batch;
      for (size_t row = 0; row < rows.size(); ++row) {
        cursor_.row = row;
        added_before_[row] = out_.added();
        if constexpr (std::is_same_v<In, std::string_view>) out_.SetLasting(rows[row]);
        Step::Apply(rows[row], fn_, out_, emit);
        if (std::is_same_v<Step, FlatMapStep> && !out_.status().ok()) break;
      }
      cursor_.batch = nullptr;
      return out_.Flush();
    });
  }

  Fn fn_;
  Outlet<Out> out_;
  std::array<size_t, kBatchRows> added_before_;  // By input row.
};

template <typename T, typename Fn>
class FilterOperator final : public SelectOperator {
 public:
  explicit FilterOperator(OperatorSetup& setup) : SelectOperator(setup), fn_(setup) {}

 private:
  size_t Select(const Batch& batch, RowIndex* kept) override {
    const absl::Span<T> rows = RowsOf<T>(batch);
    size_t count = 0;
    cursor_.batch = &batch;
    for (size_t row = 0; row < rows.size(); ++row) {
      cursor_.row = row;
      kept[count] = row;
      count += static_cast<bool>(fn_.OnRecord(rows[row]));
    }
    cursor_.batch = nullptr;
    return count;
  }

  Fn fn_;
};

// Folds each partition into one record, or none if it is empty.
template <typename T, typename Fn>
class FoldOperator final : public Operator {
 public:
  explicit FoldOperator(OperatorSetup& setup) : Operator(setup), fn_(setup) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    total_->Clear();
    WEIR_RETURN_IF_ERROR(Pull(0, partition, [&](Batch& batch) {
      const absl::Span<T> rows = RowsOf<T>(batch);
      const size_t first = total_->empty() ? 1 : 0;
      total_->Keep(batch, 0, first);
      T total = std::move(total_->rows()[0]);  // A local can stay in registers.
      cursor_.batch = &batch;
      for (size_t row = first; row < rows.size(); ++row) {
        cursor_.row = row;
        Fold(fn_, total, rows[row]);
      }
      cursor_.batch = nullptr;
      // Taking turns frees the bytes that the total has ceased to view.
      std::swap(total_, spare_);
      total_->Clear();
      total_->Reserve(1);
      total_->Pin(total_->Emplace([&] { return std::move(total); }));
      return absl::OkStatus();
    }));
    return emit(*total_);
  }

  Fn fn_;
  std::array<TypedBatch<T>, 2> batches_;
  TypedBatch<T>* total_ = &batches_[0];
  TypedBatch<T>* spare_ = &batches_[1];
};

template <typename In, typename Out, typename Fn>
class MapPartitionsOperator final : public PartitionOperator {
 public:
  explicit MapPartitionsOperator(OperatorSetup& setup) : PartitionOperator(setup), fn_(setup) {}

 private:
  static In& Itself(In& record) { return record; }

  absl::Status Process(GroupRows& rows, BatchSink sink) override {
    auto records = Group<In>::template Of<In, Itself>(rows, cursor_);
    fn_(records, out_.Connect(sink));
    cursor_.batch = nullptr;
    return out_.Flush();
  }

  Fn fn_;
  Outlet<Out> out_;
};

}  // namespace weir::internal
