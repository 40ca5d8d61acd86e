#pragma once

// The typed loops of GroupByKey and CoGroup.

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "engine/dataset/emitter.h"
#include "engine/dataset/group.h"
#include "engine/dataset/key_readers.h"
#include "engine/dataset/user_function.h"
#include "engine/keyed/kernels.h"

namespace weir::internal {

[[noreturn]] void ThrowGroupTooLarge(size_t limit);

// Stands in for the user's function in the forms that yield vectors.
class GatherValues {
 public:
  explicit GatherValues(const OperatorSetup& setup) : limit_(setup.task.stage->task_memory) {}

  template <typename K, typename V>
  std::vector<V> operator()(const K& /*key*/, Group<V>& group) const {
    std::vector<V> values;
    values.reserve(group.buffered());
    size_t bytes = 0;
    for (V& value : group) {
      if ((bytes += sizeof(V) + serde::HeapBytes(value)) > limit_) ThrowGroupTooLarge(limit_);
      values.push_back(std::move(value));
    }
    return values;
  }

  template <typename K, typename L, typename R>
  std::pair<std::vector<L>, std::vector<R>> operator()(const K& key, Group<L>& left,
                                                       Group<R>& right) const {
    return {(*this)(key, left), (*this)(key, right)};
  }

 private:
  size_t limit_;
};

template <typename Fn, typename K, typename... V>
using GroupResult = std::remove_cvref_t<std::invoke_result_t<Fn&, const K&, Group<V>&...>>;

template <typename Fn, typename K, typename... V>
class TypedGroup final : public GroupKernel {
  using Out = std::pair<K, GroupResult<Fn, K, V...>>;

 public:
  TypedGroup(OperatorSetup& setup, RecordCursor& cursor) : fn_(setup), cursor_(cursor) {}

  KeyReader& keys(int side) override {
    if (side == 0) return std::get<0>(keys_);
    return std::get<sizeof...(V) - 1>(keys_);
  }

  absl::Status Process(absl::Span<GroupRows* const> sides, BatchSink sink) override {
    out_.Connect(sink);
    const K& key = sides[0]->rows.empty() ? KeyOf<sizeof...(V) - 1>(sides) : KeyOf<0>(sides);
    const auto call = [&](auto&&... groups) {
      out_.Add([&] { return Out(key, fn_(key, groups...)); });
    };
    cursor_.Guard([&] {
      if constexpr (sizeof...(V) == 1) {
        call(ValuesOf<0>(sides));
      } else {
        call(ValuesOf<0>(sides), ValuesOf<1>(sides));
      }
    });
    return out_.status();
  }

  absl::Status Flush(BatchSink sink) override {
    out_.Connect(sink);
    return out_.Flush();
  }

 private:
  template <size_t kSide>
  using Value = std::tuple_element_t<kSide, std::tuple<V...>>;

  template <typename U>
  static U& Second(std::pair<K, U>& row) {
    return row.second;
  }

  template <size_t kSide>
  static const K& KeyOf(absl::Span<GroupRows* const> sides) {
    return RowsOf<std::pair<K, Value<kSide>>>(*sides[kSide]->batch)[sides[kSide]->rows[0]].first;
  }

  template <size_t kSide>
  Group<Value<kSide>> ValuesOf(absl::Span<GroupRows* const> sides) {
    using U = Value<kSide>;
    return Group<U>::template Of<std::pair<K, U>, Second<U>>(*sides[kSide], cursor_);
  }

  Fn fn_;
  RecordCursor& cursor_;
  std::tuple<FirstAsKey<std::pair<K, V>>...> keys_;
  Outlet<Out> out_;
};

}  // namespace weir::internal
