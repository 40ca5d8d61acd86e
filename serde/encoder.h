#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/types/span.h"
#include "serde/block_limits.h"
#include "serde/byte_buffer.h"
#include "serde/descriptor.h"
#include "serde/rows.h"

namespace weir::serde::internal {

// Writes the columns of one block. Both codecs use it, so they store values alike. It throws
// std::length_error when the block passes a limit. docs/formats.md draws the bytes.
class Encoder {
 public:
  // The block starts at `block_start` in `out`. `compiled` chooses the registered codec's code.
  Encoder(ByteBuffer& out, size_t block_start, bool compiled)
      : out_(out), block_start_(block_start), compiled_(compiled) {}

  // Writes a group of any type.
  void Group(const TypeDescriptor& type, const Rows& rows) {
    (compiled_ ? type.compiled : type.reflective).encode(type, rows, *this);
  }

  // Each of these writes one group.
  template <class Integer>
  void Integers(Rows rows);
  template <size_t kBytes>
  void Floats(Rows rows);
  template <class String>
  void Strings(Rows rows);
  void Words(Rows views);
  void Arrays(const TypeDescriptor& type, const Rows& rows);
  void Empty() { out_.AppendByte(0); }

  // Writes a struct or a tuple by its descriptor.
  static void Fields(const TypeDescriptor& type, const Rows& rows, Encoder& out);

  // Writes the length of each run, and then all their elements.
  void Lists(const TypeDescriptor& element, absl::Span<const Run> runs);
  void Bytes(absl::Span<const Run> runs);

  // The same for elements that lie apart. Only the sizes in `lengths` are read.
  void ScatteredLists(const TypeDescriptor& element, absl::Span<const Run> lengths,
                      absl::Span<char* const> elements);

  // The size of each run is the index of the alternative that it points at.
  void Variants(const TypeDescriptor& type, absl::Span<const Run> values);

  // Writes elements with no lengths.
  void Elements(const TypeDescriptor& element, absl::Span<const Run> runs);

  // Sorts the elements of each unordered container of `type` into an order that depends on their
  // values alone.
  void Sort(const TypeDescriptor& type, bool unique_keys, absl::Span<const Run> lengths,
            absl::Span<char*> elements) const;

  // Pads the block to a multiple of 8 bytes, and returns its size.
  size_t Align();

 private:
  class Nesting;

  // Writes a page as WritePage() does.
  template <class Get>
  void Numbers(size_t count, Get get);
  void Sizes(absl::Span<const Run> runs);

  // Writes the sizes of `runs` as the lengths of containers, and returns their sum.
  size_t Lengths(absl::Span<const Run> runs, size_t element_size);

  // Writes the elements' own bytes.
  void Verbatim(absl::Span<const Run> runs, size_t element_size);

  // Makes room for `bytes` of values and a little slack.
  char* Reserve(size_t bytes);

  ByteBuffer& out_;
  size_t block_start_;
  bool compiled_;
  int depth_ = 0;
  size_t element_bytes_ = 0;
};

}  // namespace weir::serde::internal
