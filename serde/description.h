#pragma once

// The stored form of a type's descriptor.
//
//   type := kind:u8                               numbers, strings, bytes and words
//         | kind:u8 type                          list, map and optional
//         | kind:u8 count:varint type...          tuple and variant
//         | kind:u8 length:varint type            array
//         | kind:u8 name type                     custom and labelled
//         | kind:u8 name count:varint (name type)...   struct
//         | 0 index:varint                        a struct or custom type that began earlier
//   name := size:varint bytes

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "serde/descriptor.h"

namespace weir::serde::internal {

// What the blocks of one type have in common.
struct Layout {
  std::string description;
  uint32_t id = 0;  // Zero unless the type is the user's own.
  uint64_t fingerprint = 0;
  bool all_registered = true;
};

// The id of a user's type with this stored name. Never zero.
uint32_t IdOf(std::string_view label);

const Layout& ComputeLayout(const TypeDescriptor& type);

// Computed on first use, which must come after the program's static registrations. Thread-safe.
inline const Layout& LayoutOf(const TypeDescriptor& type) {
  const Layout* known = type.layout.load(std::memory_order_acquire);
  return known != nullptr ? *known : ComputeLayout(type);
}

// The descriptors of a description that was read from a block.
class StoredType {
 public:
  // Throws DamagedBlock.
  explicit StoredType(std::string_view description);

  const TypeDescriptor& root() const { return *types_.front(); }

 private:
  class Parser;

  std::vector<std::unique_ptr<TypeDescriptor>> types_;
};

}  // namespace weir::serde::internal
