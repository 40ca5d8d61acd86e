#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "absl/base/optimization.h"
#include "absl/types/span.h"
#include "engine/storage/arena.h"
#include "engine/storage/batch.h"
#include "serde/codec.h"

namespace weir::internal {

// An array of T. Unlike a std::vector it builds a function's result in place, and holds bools.
template <typename T>
class TypedBatch final : public Batch {
 public:
  static constexpr size_t kFullRows = std::clamp<size_t>(kBatchBytes / sizeof(T), 1, kBatchRows);

  TypedBatch() = default;
  TypedBatch(const TypedBatch&) = delete;
  TypedBatch& operator=(const TypedBatch&) = delete;
  ~TypedBatch() override { Release(); }

  T* data() const { return rows_; }
  absl::Span<T> rows() const { return {rows_, size_}; }

  void Reserve(size_t rows) {
    if (ABSL_PREDICT_FALSE(rows > capacity_)) Grow(rows);
  }

  // Appends `make()`. REQUIRES: there is room.
  template <typename Make>
  T& Emplace(Make&& make) {
    T* row = new (rows_ + size_) T(make());
    ++size_;
    return *row;
  }

  // Like Keep(), for one row. REQUIRES: there is room.
  template <typename Make>
  T& KeepRow(Make&& make) {
    T& row = Emplace(make);
    Pin(row);
    kept_bytes_ += sizeof(T) + serde::HeapBytes(row);
    return row;
  }

  // Points the views in `value` at copies that last as long as this batch's rows.
  template <typename Value>
  void Pin(Value& value) {
    serde::ForEachView(value, [this](std::string_view& view) { view = arena_.Copy(view); });
  }
  std::string_view PinBytes(std::string_view bytes) { return arena_.Copy(bytes); }

  // New rows are value-initialised.
  void Resize(size_t size) {
    Reserve(size);
    if (size < size_) std::destroy(rows_ + size, rows_ + size_);
    if (size > size_) std::uninitialized_value_construct(rows_ + size_, rows_ + size);
    size_ = size;
  }

  size_t row_size() const override { return sizeof(T); }

  size_t MeasureRows(size_t count) const override {
    size_t bytes = count * sizeof(T);
    for (const T& row : rows().first(count)) bytes += serde::HeapBytes(row);
    return bytes;
  }

  std::unique_ptr<Batch> NewEmpty() const override { return New(); }
  static std::unique_ptr<Batch> New() { return std::unique_ptr<Batch>(new TypedBatch); }

  void Clear() override {
    std::destroy_n(rows_, std::exchange(size_, 0));
    kept_bytes_ = 0;
    if constexpr (serde::kHasViews<T>) arena_.Clear();
  }

  void Release() override {
    Clear();
    if (rows_ != nullptr) std::allocator<T>().deallocate(rows_, capacity_);
    rows_ = nullptr;
    capacity_ = 0;
    arena_.Release();
  }

  using Batch::Keep;
  void Keep(Batch& from, size_t begin, size_t end) override {
    Reserve(size_ + end - begin);
    T* source = static_cast<TypedBatch&>(from).rows_;
    const absl::Span<T> added(rows_ + size_, end - begin);
    std::uninitialized_move(source + begin, source + end, added.data());
    size_ += added.size();
    size_t bytes = added.size() * sizeof(T);
    for (T& row : added) {
      Pin(row);
      bytes += serde::HeapBytes(row);
    }
    kept_bytes_ += bytes;
  }

  size_t Gather(Batch& from, RowIndexes rows) override {
    constexpr size_t kAhead = 8;
    Clear();
    const size_t most = std::min(rows.size(), kFullRows);
    Reserve(most);
    T* source = static_cast<TypedBatch&>(from).rows_;
    T* target = rows_;
    size_t count = 0;
    for (size_t bytes = 0; count < most && bytes < kBatchBytes; ++count) {
      __builtin_prefetch(source + rows[std::min(count + kAhead, most - 1)]);
      bytes += serde::HeapBytes(*new (target + count) T(std::move(source[rows[count]])));
    }
    return size_ = count;
  }

  void Encode(serde::CodecOptions codec, serde::ByteBuffer& out) const override {
    serde::EncodeBlock<T>(rows(), codec, out);
  }

  void Encode(RowIndexes rows, serde::CodecOptions codec, serde::ByteBuffer& out) const override {
    serde::EncodeBlock<T>(rows_, rows, codec, out);
  }

  absl::Status Decode(absl::Span<const serde::Block> blocks, serde::CodecOptions codec) override {
    size_t size = 0;
    for (const serde::Block& block : blocks) size += block.rows;
    Resize(size);
    return DecodeBlocks(blocks, serde::Describe<T>(), codec, rows_);
  }

  std::string Describe(size_t row) const override {
    return serde::ToJson(serde::Describe<T>(), rows_ + row);
  }

 private:
  [[gnu::noinline]] void Grow(size_t rows) {
    const size_t capacity = std::max(rows, 2 * capacity_);
    T* grown = std::allocator<T>().allocate(capacity);
    std::uninitialized_move_n(rows_, size_, grown);
    std::destroy_n(rows_, size_);
    if (rows_ != nullptr) std::allocator<T>().deallocate(rows_, capacity_);
    rows_ = grown;
    capacity_ = capacity;
  }

  T* rows_ = nullptr;
  size_t capacity_ = 0;
  Arena arena_;
};

template <typename T>
absl::Span<T> RowsOf(const Batch& batch) {
  return static_cast<const TypedBatch<T>&>(batch).rows();
}

}  // namespace weir::internal
