#pragma once

#include <concepts>
#include <cstddef>
#include <string_view>
#include <tuple>
#include <type_traits>

#include "boost/pfr/core.hpp"

// Lists the fields of a class that has private members, a base or constructors. A plain struct
// needs no list. Write it anywhere in the class, which must have a public default constructor:
//
//   class Account : public Entity {
//     int64_t cents_;
//     WEIR_FIELDS(Account, WEIR_BASE(Entity), cents_);
//   };
#define WEIR_FIELDS(Class, ...)                                     \
  friend struct ::weir::serde::internal::FieldAccess;               \
  using WeirListedClass = Class;                                    \
  static constexpr const char* WeirNames() { return #__VA_ARGS__; } \
  auto WeirTie() { return ::std::tie(__VA_ARGS__); }                \
  static_assert(true)

// In WEIR_FIELDS: a base class, as one field that is named after it.
#define WEIR_BASE(...) static_cast<__VA_ARGS__&>(*this)

// In a struct or class: the fields that older blocks may lack. Each then takes the value that it
// has in a default-constructed object.
#define WEIR_DEFAULTS(...)                                             \
  friend struct ::weir::serde::internal::FieldAccess;                  \
  static constexpr const char* WeirDefaults() { return #__VA_ARGS__; } \
  static_assert(true)

namespace weir::serde::internal {

// Removes the first name from a list that a macro made of its arguments, and returns it.
constexpr std::string_view TakeName(std::string_view& list) {
  size_t end = 0;
  for (int depth = 0; end < list.size() && (depth > 0 || list[end] != ','); ++end) {
    depth += static_cast<int>(list[end] == '(') - static_cast<int>(list[end] == ')');
  }
  std::string_view name = list.substr(0, end);
  list.remove_prefix(end < list.size() ? end + 1 : end);
  while (name.starts_with(' ')) name.remove_prefix(1);
  while (name.ends_with(' ')) name.remove_suffix(1);
  constexpr std::string_view kBase = "WEIR_BASE(";
  if (name.starts_with(kBase)) return name.substr(kBase.size(), name.size() - kBase.size() - 1);
  return name;
}

// Storage for a T that is never built: only the addresses of its fields are used. Unlike
// Boost.PFR's own source of names, this also serves a struct that is local to a function.
template <class T>
union Unbuilt {
  constexpr Unbuilt() : nothing() {}
  constexpr ~Unbuilt() {}

  char nothing;
  T object;
};
template <class T>
inline constexpr Unbuilt<T> kUnbuilt;

template <class Field>
struct FieldAddress {
  const Field* address;
};

// The compiler spells out the address, which ends with the field's name.
template <auto kAddress>
consteval std::string_view NameAt() {
  std::string_view text = __PRETTY_FUNCTION__;
  text = text.substr(0, text.find_last_not_of(")}", text.rfind('}')) + 1);
  return text.substr(text.find_last_of(".:") + 1);
}

// The one friend of classes that use the macros above.
struct FieldAccess {
  // An inherited list does not count: it would drop the derived class's own fields.
  template <class T>
  static constexpr bool IsListed() {
    return requires { requires std::same_as<typename T::WeirListedClass, T>; };
  }

  // Returns a tuple of references to the fields.
  template <class T>
  static auto Tie(T& object) {
    if constexpr (IsListed<T>()) {
      return object.WeirTie();
    } else {
      return boost::pfr::structure_tie(object);
    }
  }

  template <class T, size_t I>
  static constexpr std::string_view Name() {
    if constexpr (IsListed<T>()) {
      std::string_view list = T::WeirNames();
      for (size_t i = 0; i < I; ++i) TakeName(list);
      return TakeName(list);
    } else {
      return NameAt<FieldAddress{__builtin_addressof(boost::pfr::get<I>(kUnbuilt<T>.object))}>();
    }
  }

  template <class T>
  static constexpr std::string_view Defaults() {
    if constexpr (requires { T::WeirDefaults(); }) return T::WeirDefaults();
    return "";
  }
};

constexpr bool ListsName(std::string_view list, std::string_view name) {
  while (!list.empty()) {
    if (TakeName(list) == name) return true;
  }
  return false;
}

template <class Derived>
struct AnyBaseOf {
  template <class Base>
    requires(std::is_base_of_v<Base, Derived> && !std::is_same_v<Base, Derived>)
  operator Base() const;  // NOLINT(google-explicit-constructor)
};

template <class T>
concept HasBase = requires { T{AnyBaseOf<T>{}}; } && !requires { T{AnyBaseOf<void>{}}; };

// A struct whose fields Boost.PFR can find.
template <class T>
concept PlainStruct = std::is_class_v<T> && std::is_aggregate_v<T> && !HasBase<T>;

}  // namespace weir::serde::internal
