#include "serde/capnp.h"

#include <utility>

#include "absl/strings/str_cat.h"

namespace weir::serde::internal {
namespace {

// The canonical form of a struct whose fields all have their defaults.
constexpr uint64_t kEmptyStruct = 0xfffffffc;

// The limit stops pointer loops. It charges every read, so it must leave room for repeats.
capnp::ReaderOptions LimitsFor(size_t words) {
  capnp::ReaderOptions options;
  options.traversalLimitInWords += 64 * words;
  return options;
}

}  // namespace

CapnpWords::CapnpWords() : bytes_(reinterpret_cast<const char*>(&kEmptyStruct), 8) {}

CapnpWords::CapnpWords(capnp::AnyStruct::Reader value) {
  auto words = std::make_shared<const kj::Array<capnp::word>>(value.canonicalize());
  bytes_ = {words->asChars().begin(), words->asChars().size()};
  owner_ = std::move(words);
}

void CapnpWords::Describe(uint64_t struct_id, TypeDescriptor& type) {
  static const auto* const words = new TypeDescriptor{.name = "words", .kind = Kind::kWords};
  type.kind = Kind::kLabelled;
  type.label = absl::StrCat("Cap'n Proto @0x", absl::Hex(struct_id));
  AddField(type, "", *words);
  type.compiled.encode = [](const TypeDescriptor&, const Rows& rows, Encoder& out) {
    out.Words(rows.Field(&rows.As<CapnpWords>(0).bytes_));
  };
  type.compiled.decode = [](const TypeDescriptor&, const TypeDescriptor&, const Rows& rows,
                            Decoder& in) {
    in.Words(rows.Field(&rows.As<CapnpWords>(0).bytes_));
    for (size_t i = 0; i < rows.size; ++i) rows.As<CapnpWords>(i).owner_.reset();
  };
  type.reflective = type.compiled;
}

CapnpMessage::CapnpMessage(std::string_view bytes)
    : segment_(reinterpret_cast<const capnp::word*>(bytes.data()), bytes.size() / 8),
      reader_(kj::arrayPtr(&segment_, 1), LimitsFor(segment_.size())) {}

}  // namespace weir::serde::internal
