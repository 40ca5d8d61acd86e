#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "engine/dataset/typed_batch.h"

namespace weir {

namespace internal {
template <typename T>
class Outlet;
}

// What a FlatMap or MapPartitions function calls with each record that it yields. The bytes that a
// record views are copied, so they need to last only until the call returns.
template <typename T>
class Emitter {
 public:
  [[gnu::always_inline]] void operator()(T&& record) {
    Add([&]() -> T { return std::move(record); });
  }
  [[gnu::always_inline]] void operator()(const T& record) {
    Add([&]() -> T { return record; });
  }
  [[gnu::always_inline]] void operator()(std::string_view text)
    requires std::is_same_v<T, std::string>
  {
    Add([&] { return T(text); });
  }
  [[gnu::always_inline]] void operator()(const char* text)
    requires std::is_same_v<T, std::string>
  {
    Add([&] { return T(text); });
  }
  // emit(key, value).
  template <typename A, typename B, typename... Rest>
  [[gnu::always_inline]] void operator()(A&& a, B&& b, Rest&&... rest) {
    Add([&] { return T(std::forward<A>(a), std::forward<B>(b), std::forward<Rest>(rest)...); });
  }

 private:
  friend class internal::Outlet<T>;

  Emitter() { batch_.Reserve(internal::TypedBatch<T>::kFullRows); }

  template <bool kPin = true, typename Make>
  [[gnu::always_inline]] void Add(Make&& make) {
    T& row = batch_.Emplace(make);
    if constexpr (kPin) {
      serde::ForEachView(row, [this](std::string_view& view) {
        const size_t offset =
            reinterpret_cast<uintptr_t>(view.data()) - reinterpret_cast<uintptr_t>(lasting_.data());
        if (offset >= lasting_.size()) view = batch_.PinBytes(view);
      });
    }
    bool full = batch_.size() == internal::TypedBatch<T>::kFullRows;
    if constexpr (serde::kHasHeap<T>) full |= (bytes_ += serde::HeapBytes(row)) >= kBatchBytes;
    if (ABSL_PREDICT_FALSE(full)) Flush();
  }

  // After an error, records are dropped: the user's function cannot be told to stop.
  [[gnu::noinline]] void Flush() {
    const size_t size = batch_.size();
    if (status_.ok()) status_ = (*sink_)(batch_);
    flushed_ += size;
    batch_.Clear();
    bytes_ = 0;
  }

  internal::TypedBatch<T> batch_;
  size_t bytes_ = 0;
  std::string_view lasting_;  // Bytes that outlive the batch, so views of them need no copy.
  size_t flushed_ = 0;
  std::optional<BatchSink> sink_;
  absl::Status status_;
};

namespace internal {

// An operator's side of an Emitter.
template <typename T>
class Outlet {
 public:
  // `sink` is used until the next Connect().
  Emitter<T>& Connect(BatchSink sink) {
    emitter_.sink_.emplace(sink);
    return emitter_;
  }

  template <typename Make>
  [[gnu::always_inline]] void Add(Make&& make) {
    emitter_.Add(make);
  }
  // For a record whose views last until the next Flush().
  template <typename Make>
  [[gnu::always_inline]] void AddLasting(Make&& make) {
    emitter_.template Add<false>(make);
  }
  void SetLasting(std::string_view bytes) { emitter_.lasting_ = bytes; }

  const absl::Status& status() const { return emitter_.status_; }
  absl::Status Flush() {
    emitter_.Flush();
    return status();
  }

  // Records so far: those before the current batch, and all.
  size_t flushed() const { return emitter_.flushed_; }
  size_t added() const { return emitter_.flushed_ + emitter_.batch_.size(); }

 private:
  Emitter<T> emitter_;
};

}  // namespace internal
}  // namespace weir
