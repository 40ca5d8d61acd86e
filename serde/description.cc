#include "serde/description.h"

#include <algorithm>
#include <array>
#include <stdexcept>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "serde/bytes.h"
#include "serde/checksum.h"
#include "serde/reader.h"

namespace weir::serde::internal {
namespace {

constexpr uint8_t kBackReference = 0;
constexpr size_t kMaxDescriptionBytes = size_t{1} << 20;
constexpr int kMaxTypeDepth = 500;

bool HasName(Kind kind) { return IsUserType(kind) || kind == Kind::kLabelled; }
bool HasCount(Kind kind) {
  return kind == Kind::kStruct || kind == Kind::kTuple || kind == Kind::kVariant;
}

class Writer {
 public:
  explicit Writer(Layout& layout) : layout_(layout), out_(layout.description) {}

  void Write(const TypeDescriptor& type) {
    Type(type, 0);
    layout_.fingerprint = Checksum(out_, seed_);
  }

 private:
  void Type(const TypeDescriptor& type, int depth) {
    if (depth > kMaxTypeDepth || out_.size() > kMaxDescriptionBytes / 2) {
      throw std::length_error(
          absl::StrCat("the type around ", type.name, " is too large to store"));
    }
    if (IsUserType(type.kind)) {
      if (const auto earlier = std::ranges::find(user_types_, &type);
          earlier != user_types_.end()) {
        out_.push_back(kBackReference);
        return Varint(earlier - user_types_.begin());
      }
      user_types_.push_back(&type);
    }
    if (type.lacks_registration) layout_.all_registered = false;
    seed_ = 31 * seed_ + type.compiled_layout;
    out_.push_back(static_cast<char>(type.kind));
    if (HasName(type.kind)) Name(type.label);
    if (HasCount(type.kind)) Varint(type.fields.size());
    if (type.kind == Kind::kArray) Varint(type.length);
    for (const FieldDescriptor& field : type.fields) {
      if (type.kind == Kind::kStruct) Name(field.name);
      Type(*field.type, depth + 1);
    }
  }

  void Varint(uint64_t value) {
    std::array<char, kMaxVarintBytes> bytes;
    out_.append(bytes.data(), PutVarint(bytes.data(), value));
  }

  void Name(std::string_view name) {
    Varint(name.size());
    out_.append(name);
  }

  Layout& layout_;
  std::string& out_;
  uint64_t seed_ = 0;
  std::vector<const TypeDescriptor*> user_types_;
};

}  // namespace

uint32_t IdOf(std::string_view label) {
  return std::max(static_cast<uint32_t>(Checksum(label)), uint32_t{1});
}

const Layout& ComputeLayout(const TypeDescriptor& type) {
  auto layout = std::make_unique<Layout>();
  Writer(*layout).Write(type);
  if (IsUserType(type.kind)) layout->id = IdOf(type.label);
  const Layout* earlier = nullptr;
  return type.layout.compare_exchange_strong(earlier, layout.get()) ? *layout.release() : *earlier;
}

class StoredType::Parser {
 public:
  Parser(std::string_view description, StoredType& out) : in_(description), types_(out.types_) {}

  void Parse() {
    if (in_.remaining() > kMaxDescriptionBytes) Reader::Fail("its description is too long");
    Type(0);
    if (in_.remaining() > 0) Reader::Fail("bytes follow its description");
  }

 private:
  const TypeDescriptor* Type(int depth) {
    if (depth > kMaxTypeDepth) Reader::Fail("its description is nested too deep");
    const uint8_t tag = in_.TakeByte();
    if (tag == kBackReference) {
      const uint64_t index = in_.TakeVarint();
      if (index >= user_types_.size()) Reader::Fail("its description refers to no known type");
      return user_types_[index];
    }
    if (tag > std::to_underlying(Kind::kLabelled)) Reader::Fail("its description has a bad kind");

    TypeDescriptor& type = *types_.emplace_back(std::make_unique<TypeDescriptor>());
    type.kind = Kind{tag};
    if (IsUserType(type.kind)) user_types_.push_back(&type);
    if (HasName(type.kind)) type.name = type.label = Name();
    const uint64_t count = HasCount(type.kind) ? in_.TakeVarint() : type.kind > Kind::kWords;
    if (type.kind == Kind::kArray) type.length = in_.TakeVarint();
    for (uint64_t i = 0; i < count; ++i) {
      std::string name(type.kind == Kind::kStruct ? Name() : "");
      type.fields.push_back({.name = std::move(name), .type = Type(depth + 1)});
    }
    Check(type);
    return &type;
  }

  std::string_view Name() { return in_.Take(in_.TakeVarint()); }

  static void Check(const TypeDescriptor& type) {
    bool possible = type.length < kMaxBlockBytes;
    if (type.kind == Kind::kVariant) possible = !type.fields.empty();
    if (type.kind == Kind::kMap) {
      possible = type.element().kind == Kind::kTuple && type.element().fields.size() == 2;
    }
    if (type.kind == Kind::kStruct) {
      absl::flat_hash_set<std::string_view> names;
      for (const FieldDescriptor& field : type.fields) names.insert(field.name);
      possible = names.size() == type.fields.size();
    }
    if (!possible) Reader::Fail(absl::StrCat("it describes an impossible ", KindName(type.kind)));
  }

  Reader in_;
  std::vector<std::unique_ptr<TypeDescriptor>>& types_;
  std::vector<const TypeDescriptor*> user_types_;
};

StoredType::StoredType(std::string_view description) { Parser(description, *this).Parse(); }

}  // namespace weir::serde::internal
