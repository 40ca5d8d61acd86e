#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "serde/describe.h"
#include "serde/descriptor.h"
#include "serde/status.h"

// Gives a type to the registered codec. Write it just after the type, outside any class or
// function, so that every source file that sees the type sees this too.
#define WEIR_REGISTER(...) WEIR_REGISTER_AS("", __VA_ARGS__)

// The same, with a stored name that need not be the type's C++ name.
#define WEIR_REGISTER_AS(name, ...)                                               \
  [[maybe_unused]] static const bool WEIR_CONCAT(weir_registered_, __COUNTER__) = \
      ::weir::serde::internal::Register<__VA_ARGS__>(name, __BASE_FILE__)

namespace weir::serde {

// A place where a job encodes a type: "the shuffle of stage 2".
struct TypeUse {
  const TypeDescriptor* type;
  std::string where;
};

// Fails with every unregistered type in `uses`, nested ones too, where each is used, and the lines
// that would register them.
absl::Status RequireRegistered(absl::Span<const TypeUse> uses);

// Fails if two registered types share a name or an id, or if a source file encodes a registered
// type without seeing its registration. Call it from main().
absl::Status CheckRegistry();

namespace internal {

// An empty `name` stands for the C++ name. REQUIRES: no block of `type` has been encoded yet.
void AddRegistration(TypeDescriptor& type, std::string_view name, const char* source_file);

// Returns the stored name of the registered type with this id, or nothing.
std::string RegisteredName(uint32_t id);

template <class T>
bool Register(std::string_view name, const char* source_file) {
  RequireEncodable<T>();
  if constexpr (Encodable<T>) {
    TypeDescriptor& type = DescriptorOf<T>();
    if constexpr (kShape<T> == Shape::kStruct) type.compiled = kGroupCodec<T>;
    AddRegistration(type, name, source_file);
  }
  return true;
}

}  // namespace internal
}  // namespace weir::serde
