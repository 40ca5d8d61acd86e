#include "serde/descriptor.h"

#include <cxxabi.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "absl/base/config.h"
#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"

namespace weir::serde::internal {
namespace {

// Returns the name as a user would write it.
std::string Demangle(const std::type_info& type) {
  int status = 0;
  const std::unique_ptr<char, decltype(&std::free)> text(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, &status), &std::free);
  const std::string name =
      absl::StrReplaceAll(text != nullptr ? text.get() : type.name(),
                          {{"(anonymous namespace)::", ""},
                           {"__cxx11::", ""},
                           {"_V2::", ""},
                           {ABSL_INTERNAL_TOKEN_STR(ABSL_OPTION_INLINE_NAMESPACE_NAME) "::", ""},
                           {" >", ">"}});
  return absl::StrReplaceAll(
      name,
      {{"std::basic_string<char, std::char_traits<char>, std::allocator<char>>", "std::string"},
       {"std::basic_string_view<char, std::char_traits<char>>", "std::string_view"}});
}

// Names a standard container by its elements alone, without allocators and comparators.
std::string ShortName(const TypeDescriptor& type) {
  const std::string_view full = type.name;
  constexpr std::array<std::string_view, 4> kSigned = {"signed char", "short", "int", "long"};
  if (IsInteger(type.kind) &&
      (std::ranges::contains(kSigned, full) || full.starts_with("unsigned "))) {
    return absl::StrCat(KindName(type.kind), "_t");
  }
  const size_t bracket = full.find('<');
  if (type.kind < Kind::kTuple || type.kind > Kind::kVariant || bracket == std::string_view::npos ||
      full.ends_with(']')) {
    return type.name;
  }
  std::vector<std::string> arguments;
  for (const FieldDescriptor& field : (type.kind == Kind::kMap ? type.element() : type).fields) {
    arguments.push_back(ShortName(*field.type));
  }
  if (type.kind == Kind::kArray) arguments.push_back(absl::StrCat(type.length));
  return absl::StrCat(full.substr(0, bracket), "<", absl::StrJoin(arguments, ", "), ">");
}

}  // namespace

TypeDescriptor& BuildDescriptor(TypeDescriptor** slot, const std::type_info& cpp_type,
                                void (*fill)(TypeDescriptor&)) {
  static absl::NoDestructor<std::recursive_mutex> mutex;
  static absl::NoDestructor<std::vector<TypeDescriptor*>> unfinished;
  const std::scoped_lock lock(*mutex);
  if (*slot != nullptr) return **slot;

  const bool outermost = unfinished->empty();
  TypeDescriptor& type = *(*slot = new TypeDescriptor);
  unfinished->push_back(&type);
  type.name = Demangle(cpp_type);
  fill(type);
  if (outermost) {
    // The parts of a recursive type are complete only now.
    for (TypeDescriptor* each : std::exchange(*unfinished, {})) each->name = ShortName(*each);
  }
  return type;
}

void AddField(TypeDescriptor& type, std::string_view name, const TypeDescriptor& field_type,
              decltype(FieldDescriptor::locate) locate, decltype(FieldDescriptor::reset) reset) {
  type.fields.push_back(
      {.name = std::string(name), .type = &field_type, .locate = locate, .reset = reset});
}

const char* KindName(Kind kind) {
  static constexpr std::array kNames = {
      "bool",   "int8",  "int16",  "int32",    "int64",   "uint8",       "uint16",       "uint32",
      "uint64", "float", "double", "string",   "bytes",   "words",       "struct",       "tuple",
      "array",  "list",  "map",    "optional", "variant", "custom type", "labelled type"};
  return kNames[static_cast<size_t>(kind) - 1];
}

}  // namespace weir::serde::internal
