#pragma once

#include <cstddef>
#include <string_view>

#include "absl/types/span.h"
#include "serde/descriptor.h"
#include "serde/reader.h"
#include "serde/rows.h"

namespace weir::serde::internal {

// Reads the columns of one block into live objects: the mirror of Encoder. In every method,
// `stored` describes the bytes and `type` describes the objects.
class Decoder : public Reader {
 public:
  // Counts one level towards kMaxDepth while it lives.
  class Nesting {
   public:
    explicit Nesting(Decoder& decoder) : depth_(decoder.depth_) {
      if (++depth_ > kMaxDepth) Fail("its records are nested too deep");
    }
    ~Nesting() { --depth_; }

   private:
    int& depth_;
  };

  // `compiled` chooses the registered codec's code, which needs `stored` to be `type`.
  Decoder(std::string_view block, size_t offset, bool compiled)
      : Reader(block, offset), compiled_(compiled) {}

  // Reads a group of any type.
  void Group(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows) {
    (compiled_ ? type.compiled : type.reflective).decode(stored, type, rows, *this);
  }

  // Each of these reads one group.
  template <class Unsigned>
  void Integers(Rows rows);
  void Bools(Rows rows);
  template <size_t kBytes>
  void Floats(Rows rows);
  void Strings(Rows rows);
  void Views(Rows rows);
  void Words(Rows views);
  void Arrays(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows);
  void Empty() { Take(1); }

  // Reads a struct or a tuple by its descriptor, and matches a struct's fields by name.
  static void Fields(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows,
                     Decoder& in);

  // Reads the elements of `runs`, which TakeLengths() sized.
  void Lists(const TypeDescriptor& stored, const TypeDescriptor& element,
             absl::Span<const Run> runs);

  // The size of each run is the index of the alternative that it points at.
  void Variants(const TypeDescriptor& stored, const TypeDescriptor& type,
                absl::Span<const Run> values);

  // Reads elements with no lengths.
  void Elements(const TypeDescriptor& stored, const TypeDescriptor& element,
                absl::Span<const Run> runs);

 private:
  void MatchFields(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows);

  bool compiled_;
  int depth_ = 0;
};

}  // namespace weir::serde::internal
