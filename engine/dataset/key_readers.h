#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "engine/dataset/typed_batch.h"
#include "engine/executor/operator.h"
#include "engine/keyed/keys.h"
#include "serde/key.h"

namespace weir::internal {

template <typename K>
constexpr void RequireKey() {
  static_assert(serde::Key<K>,
                "This type cannot be a key, since it has no canonical order. Keys are numbers, "
                "strings, and tuples, structs and ordered containers of those, held by value: "
                "write std::tuple(a, b) and not std::tie(a, b).");
}

// With kInRow, `key_of` returns a part of the row itself, so a string needs no copy.
template <bool kInRow, typename T, typename KeyOf>
void ReadKeys(absl::Span<T> rows, KeyOf key_of, Keys& keys) {
  using K = std::remove_cvref_t<decltype(key_of(size_t{0}))>;
  RequireKey<K>();
  if constexpr (!serde::Key<K>) {
    return;  // Spares the reader further errors.
  } else if constexpr (serde::kIsWordKey<K>) {
    uint64_t* words = keys.SetWords(rows.size());
    for (size_t row = 0; row < rows.size(); ++row) words[row] = serde::KeyWord(key_of(row));
  } else if constexpr (kInRow &&
                       (std::is_same_v<K, std::string> || std::is_same_v<K, std::string_view>)) {
    std::string_view* views = keys.SetViews(rows.size());
    for (size_t row = 0; row < rows.size(); ++row) views[row] = key_of(row);
  } else {
    serde::ByteBuffer& bytes = keys.StartBuilding(rows.size());
    for (size_t row = 0; row < rows.size(); ++row) {
      serde::AppendKey(key_of(row), bytes);
      keys.EndKey(row);
    }
    keys.FinishBuilding();
  }
}

template <typename Pair>
class FirstAsKey final : public KeyReader {
 public:
  void Read(const Batch& batch, Keys& keys) override {
    const absl::Span<Pair> rows = RowsOf<Pair>(batch);
    ReadKeys<true>(rows, [rows](size_t row) -> const auto& { return rows[row].first; }, keys);
  }
  std::string Describe(const Batch& batch, size_t row) override {
    const auto& key = RowsOf<Pair>(batch)[row].first;
    return serde::ToJson(serde::Describe<std::remove_cvref_t<decltype(key)>>(), &key);
  }
};

template <typename T>
class RecordAsKey final : public KeyReader {
 public:
  void Read(const Batch& batch, Keys& keys) override {
    const absl::Span<T> rows = RowsOf<T>(batch);
    ReadKeys<true>(rows, [rows](size_t row) -> const T& { return rows[row]; }, keys);
  }
};

template <typename T, typename Fn, bool kDescending>
class ComputedKey final : public KeyReader {
  static_assert(!Fn::kCounts,
                "A key function runs several times for a record, so it cannot take a Counter. "
                "Count in a Map before it.");

 public:
  ComputedKey(OperatorSetup& setup, RecordCursor& cursor) : fn_(setup), cursor_(cursor) {}

  void Read(const Batch& batch, Keys& keys) override {
    const absl::Span<T> rows = RowsOf<T>(batch);
    cursor_.batch = &batch;
    const auto key_of = [&](size_t row) -> decltype(auto) {
      cursor_.row = row;
      if constexpr (kDescending) {
        return Descending<std::remove_cvref_t<decltype(fn_.OnRecord(rows[row]))>>{
            fn_.OnRecord(rows[row])};
      } else {
        return fn_.OnRecord(rows[row]);
      }
    };
    cursor_.Guard([&] { ReadKeys<false>(rows, key_of, keys); });
  }

 private:
  Fn fn_;
  RecordCursor& cursor_;
};

// A KernelFactory.
template <typename Interface, typename Kernel>
std::unique_ptr<Interface> MakeKernel(OperatorSetup& setup, RecordCursor& cursor) {
  if constexpr (std::is_default_constructible_v<Kernel>) {
    return std::unique_ptr<Interface>(new Kernel);
  } else {
    return std::unique_ptr<Interface>(new Kernel(setup, cursor));
  }
}

template <auto New, typename Interface, typename Kernel>
std::unique_ptr<Operator> MakeAround(OperatorSetup& setup) {
  return New(setup, MakeKernel<Interface, Kernel>);
}

// The factory of the operator that `New` makes around a Kernel.
template <auto New, typename Interface, typename Kernel>
FactoryId Around() {
  return kFactoryId<MakeAround<New, Interface, Kernel>>;
}

}  // namespace weir::internal
