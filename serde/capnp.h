#pragma once

// Cap'n Proto structs as records that are read where they lie in a block.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "capnp/any.h"
#include "capnp/generated-header-support.h"
#include "capnp/message.h"
#include "serde/codec.h"

namespace weir::serde {
namespace internal {

// One struct in canonical form: a single segment, so that equal structs have equal bytes.
class CapnpWords {
 public:
  std::string_view bytes() const { return bytes_; }
  bool operator==(const CapnpWords& other) const { return bytes_ == other.bytes_; }

  static void Describe(uint64_t struct_id, TypeDescriptor& type);

  template <class Fn>
  void VisitView(Fn& fn) {
    const char* const before = bytes_.data();
    fn(bytes_);
    if (bytes_.data() != before) owner_.reset();
  }

 protected:
  CapnpWords();
  explicit CapnpWords(capnp::AnyStruct::Reader value);

 private:
  std::string_view bytes_;
  std::shared_ptr<const void> owner_;  // Null if the bytes lie in a block.
};

// Checks each pointer as it is followed, and throws a std::exception at a bad one.
class CapnpMessage {
 public:
  explicit CapnpMessage(std::string_view bytes);

  capnp::MessageReader& reader() { return reader_; }

 private:
  kj::ArrayPtr<const capnp::word> segment_;
  capnp::SegmentArrayMessageReader reader_;
};

}  // namespace internal

// A record that holds one Cap'n Proto `Struct`. One that is built owns its bytes, and copies share
// them. One that is decoded is a view into its block. It counts as registered.
//
//   auto sale = CapnpRecord<Sale>::Build([&](Sale::Builder sale) { sale.setCents(5); });
//   int64_t cents = sale.Read()->getCents();
template <class Struct>
class CapnpRecord : public internal::CapnpWords {
 public:
  // Acts as a pointer to the struct's reader. Readers of nested structs and lists need it alive.
  class Reader {
   public:
    typename Struct::Reader operator*() const { return root_; }
    const typename Struct::Reader* operator->() const { return &root_; }

   private:
    friend CapnpRecord;
    explicit Reader(std::string_view bytes)
        : message_(bytes), root_(message_.reader().getRoot<Struct>()) {}

    internal::CapnpMessage message_;
    typename Struct::Reader root_;
  };

  // Every field has its default.
  CapnpRecord() = default;

  // Copies `value`. A builder converts to a reader.
  explicit CapnpRecord(typename Struct::Reader value) : CapnpWords(value) {}

  // Returns the struct that `fill(Struct::Builder)` makes.
  template <class Fill>
  static CapnpRecord Build(Fill fill) {
    capnp::word first_segment[32] = {};  // Spares small structs an allocation.
    capnp::MallocMessageBuilder message(first_segment);
    const typename Struct::Builder root = message.initRoot<Struct>();
    fill(root);
    return CapnpRecord(root.asReader());
  }

  Reader Read() const { return Reader(bytes()); }
};

template <class Struct>
struct internal::Foreign<CapnpRecord<Struct>> {
  static constexpr bool kHasViews = true;

  static void Describe(TypeDescriptor& type) {
    CapnpWords::Describe(capnp::typeId<Struct>(), type);
  }
  static size_t HeapBytes(const CapnpWords& record) { return record.bytes().size(); }

  template <class Fn>
  static void ForEachView(CapnpWords& record, Fn& fn) {
    record.VisitView(fn);
  }
};

}  // namespace weir::serde
