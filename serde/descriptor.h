#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <typeinfo>
#include <vector>

namespace weir::serde {

// What a value is in a block. The numbers are a part of the format.
enum class Kind : uint8_t {
  kBool = 1,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUint8,
  kUint16,
  kUint32,
  kUint64,
  kFloat,
  kDouble,
  kString,
  kBytes,
  kWords,     // 8-aligned bytes, which a record reads in place.
  kStruct,    // Named fields.
  kTuple,     // Fields known by position.
  kArray,     // `length` elements.
  kList,      // Sets too.
  kMap,       // A list of (key, value) tuples.
  kOptional,  // A list of at most one element.
  kVariant,   // One of the fields.
  kCustom,    // A user's type, stored as its one field.
  kLabelled,  // A library type, stored as its one field. `label` says what the field means.
};

constexpr bool IsInteger(Kind kind) { return kind >= Kind::kInt8 && kind <= Kind::kUint64; }
constexpr bool IsSigned(Kind kind) { return kind >= Kind::kInt8 && kind <= Kind::kInt64; }
constexpr bool IsUserType(Kind kind) { return kind == Kind::kStruct || kind == Kind::kCustom; }

// REQUIRES: `kind` is kBool or an integer.
constexpr size_t IntegerBytes(Kind kind) {
  if (kind == Kind::kBool) return 1;
  return size_t{1} << (static_cast<int>(kind) - static_cast<int>(Kind::kInt8)) % 4;
}

struct TypeDescriptor;

namespace internal {

class Encoder;
class Decoder;
struct Layout;
struct Rows;

// Moves a group of objects to or from a block. `stored` describes the block's bytes: it is `type`
// itself, or a type that CheckReadable() accepted.
struct GroupCodec {
  void (*encode)(const TypeDescriptor& type, const Rows& rows, Encoder& out) = nullptr;
  void (*decode)(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows,
                 Decoder& in) = nullptr;
};

}  // namespace internal

struct FieldDescriptor {
  std::string name;  // Empty outside a struct.
  const TypeDescriptor* type = nullptr;

  // Returns the address of this field of a struct or a tuple.
  void* (*locate)(void* object) = nullptr;

  // Gives this field of a struct its default. Null if a block must hold the field.
  void (*reset)(void* object) = nullptr;
};

// The run-time description of a type. Describe<T>() makes one that lives for ever and that any
// thread may read. One that was parsed from a block has only the first five members.
struct TypeDescriptor {
  std::string name;  // As in C++: "std::pair<int64_t, Sale>".
  Kind kind = Kind::kTuple;
  std::vector<FieldDescriptor> fields;  // The fields, the alternatives or the one element.
  size_t length = 0;                    // Of a kArray.
  std::string label;                    // The stored name of a user's type or a kLabelled.

  size_t size = 0;  // sizeof the C++ type.
  bool lacks_registration = false;
  internal::GroupCodec reflective;
  internal::GroupCodec compiled;  // For the registered codec.
  const void* context = nullptr;  // For those functions.
  // A hash of whatever decides the bytes of `compiled` and is not in the description.
  uint64_t compiled_layout = 0;
  mutable std::atomic<const internal::Layout*> layout = nullptr;

  const TypeDescriptor& element() const { return *fields.front().type; }
};

namespace internal {

// Returns `*slot`, which it first makes and passes to `fill` if it is null. `fill` may build other
// descriptors, and gets the unfinished one back if it meets its own type again. Thread-safe.
TypeDescriptor& BuildDescriptor(TypeDescriptor** slot, const std::type_info& cpp_type,
                                void (*fill)(TypeDescriptor&));

// Compiled once, so that each type's own code stays small.
void AddField(TypeDescriptor& type, std::string_view name, const TypeDescriptor& field_type,
              decltype(FieldDescriptor::locate) locate = nullptr,
              decltype(FieldDescriptor::reset) reset = nullptr);

// The name of a kind in messages: "int64", "list".
const char* KindName(Kind kind);

}  // namespace internal
}  // namespace weir::serde
