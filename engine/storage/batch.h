#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/types/span.h"
#include "serde/byte_buffer.h"
#include "serde/codec.h"

namespace weir {

// A batch that moves between operators is full at either size, so that it stays in the CPU's cache.
inline constexpr size_t kBatchRows = 1024;
inline constexpr size_t kBatchBytes = size_t{256} << 10;

using RowIndex = uint32_t;
using RowIndexes = absl::Span<const RowIndex>;

// 0, 1, ... `count` - 1. REQUIRES: `count` <= kBatchRows.
RowIndexes FirstRows(size_t count);

// Records of one type. The engine moves them through this interface, many at a time, and never
// learns the type. Every Batch passed to a method has the same type as this one. Not thread-safe.
class Batch {
 public:
  virtual ~Batch() = default;

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  // The memory of the rows that Keep() added. It depends on their values alone.
  size_t kept_bytes() const { return kept_bytes_; }

  virtual size_t row_size() const = 0;
  // The memory of the first `count` rows.
  virtual size_t MeasureRows(size_t count) const = 0;
  virtual std::unique_ptr<Batch> NewEmpty() const = 0;

  // Keeps the capacity.
  virtual void Clear() = 0;
  // Drops the rows and frees their memory.
  virtual void Release() = 0;

  // Moves rows [begin, end) of `from` to the end of this batch, with a copy of the bytes that they
  // view, so that they outlive `from`.
  virtual void Keep(Batch& from, size_t begin, size_t end) = 0;
  void Keep(Batch& from) { Keep(from, 0, from.size()); }

  // Replaces this batch's rows by moving in as many of `rows` as make a full batch, and returns
  // their number. Their views stay valid only while `from` is unchanged.
  virtual size_t Gather(Batch& from, RowIndexes rows) = 0;

  // Each appends one block.
  virtual void Encode(serde::CodecOptions codec, serde::ByteBuffer& out) const = 0;
  virtual void Encode(RowIndexes rows, serde::CodecOptions codec, serde::ByteBuffer& out) const = 0;
  // Replaces this batch's rows by those of all `blocks`, into which their views point.
  virtual absl::Status Decode(absl::Span<const serde::Block> blocks, serde::CodecOptions codec) = 0;

  // The row as JSON, for an error message.
  virtual std::string Describe(size_t row) const = 0;

 protected:
  size_t size_ = 0;
  size_t kept_bytes_ = 0;
};

// Takes a batch of at most kBatchRows rows, and may change it. Nothing in it outlives the call,
// unless passed to Keep().
using BatchSink = absl::FunctionRef<absl::Status(Batch&)>;
// Passes all of some input to a sink.
using BatchSource = absl::FunctionRef<absl::Status(BatchSink)>;

// Decodes one block after the other into an array of `type`.
absl::Status DecodeBlocks(absl::Span<const serde::Block> blocks, const serde::TypeDescriptor& type,
                          serde::CodecOptions codec, void* records);

// Moves `rows` of `from`, or all its rows, to `sink` in ordinary batches by way of `scratch`.
absl::Status EmitRows(Batch& from, RowIndexes rows, Batch& scratch, BatchSink sink);
absl::Status EmitAll(Batch& from, Batch& scratch, BatchSink sink);

}  // namespace weir
