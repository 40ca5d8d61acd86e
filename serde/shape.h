#pragma once

// Sorts C++ types into the few shapes that codecs, keys and footprints know how to walk.

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>

#include "serde/custom_codec.h"
#include "serde/fields.h"

namespace weir {

// A key that sorts in the opposite order.
template <class K>
struct Descending {
  K key;

  friend bool operator==(const Descending&, const Descending&) = default;
};

}  // namespace weir

namespace weir::serde {
namespace internal {

// Specialised for the records of another serialization library. Has:
//   static void Describe(TypeDescriptor&);
//   static size_t HeapBytes(const T&);
//   static constexpr bool kHasViews;  // If true, also ForEachView(T&, fn).
template <class T>
struct Foreign {};

enum class Shape : unsigned char {
  kUnsupported,
  kInteger,  // With bool and enums.
  kFloat,
  kString,
  kStruct,
  kTuple,
  kArray,
  kOptional,  // With unique_ptr.
  kVariant,
  kContainer,
  kCustom,
  kForeign,
};

template <class T, template <class...> class Template>
inline constexpr bool kIsA = false;
template <template <class...> class Template, class... Arguments>
inline constexpr bool kIsA<Template<Arguments...>, Template> = true;

template <class T>
inline constexpr bool kIsArray = std::is_bounded_array_v<T>;
template <class T, size_t N>
inline constexpr bool kIsArray<std::array<T, N>> = true;

// A pointer to a base would lose the fields of the derived object.
template <class T>
inline constexpr bool kIsBox = false;
template <class T>
inline constexpr bool kIsBox<std::unique_ptr<T>> = !std::is_array_v<T> && !std::is_polymorphic_v<T>;

// Tells library containers from a user's class that derives from one and may hold more state,
// without including every container's header.
template <class T>
consteval bool IsFromLibrary() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  const std::string_view name = signature.substr(signature.find("T = ") + 4);
  return name.starts_with("std::") || name.starts_with("absl::");
}

template <class T>
concept Container = requires(T& container, const typename T::value_type& element) {
  container.size();
  container.clear();
  container.insert(container.end(), element);
} && IsFromLibrary<T>();

template <class T>
concept Map = requires { typename T::mapped_type; };
template <class T>
concept Unordered = requires { typename T::hasher; };
template <class T>
concept Contiguous = requires(T& container) { container.data(); };
template <class T>
concept Labelled = requires { CustomCodec<T>::Label(); };

template <class T>
consteval Shape Classify() {
  using enum Shape;
  if constexpr (!std::is_object_v<T> || !std::is_same_v<T, std::remove_cv_t<T>>) {
    return kUnsupported;
  } else if constexpr (requires { typename CustomCodec<T>::Encoded; }) {
    return std::is_default_constructible_v<T> ? kCustom : kUnsupported;
  } else if constexpr (std::is_integral_v<T> || std::is_enum_v<T>) {
    return sizeof(T) <= 8 ? kInteger : kUnsupported;
  } else if constexpr (std::is_same_v<T, float> || std::is_same_v<T, double>) {
    return kFloat;
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, std::string_view>) {
    return kString;
  } else if constexpr (kIsA<T, std::pair> || kIsA<T, std::tuple> || kIsA<T, Descending> ||
                       std::is_same_v<T, std::monostate>) {
    return kTuple;
  } else if constexpr (kIsArray<T>) {
    return kArray;
  } else if constexpr (kIsA<T, std::optional> || kIsBox<T>) {
    return kOptional;
  } else if constexpr (kIsA<T, std::variant>) {
    return kVariant;
  } else if constexpr (Container<T>) {
    return kContainer;
  } else if constexpr (requires { Foreign<T>::kHasViews; }) {
    return kForeign;
  } else if constexpr (!std::is_default_constructible_v<T>) {
    return kUnsupported;
  } else if constexpr (FieldAccess::IsListed<T>()) {
    return kStruct;
  } else {
    return PlainStruct<T> ? kStruct : kUnsupported;
  }
}

template <class T>
inline constexpr Shape kShape = Classify<T>();

template <class T>
concept HasFields = kShape<T> == Shape::kStruct || kShape<T> == Shape::kTuple;

// Returns field `I` of a struct or a tuple, as const as `object` is.
template <size_t I, class T>
auto& FieldOf(T& object) {
  using Plain = std::remove_const_t<T>;
  if constexpr (kIsA<Plain, Descending>) {
    return object.key;
  } else if constexpr (kShape<Plain> == Shape::kTuple) {
    return std::get<I>(object);
  } else if constexpr (std::is_const_v<T>) {
    return std::as_const(FieldOf<I>(const_cast<Plain&>(object)));
  } else {
    return std::get<I>(FieldAccess::Tie(object));
  }
}

template <class... Ts>
struct Types {
  static constexpr size_t kCount = sizeof...(Ts);
  template <size_t I>
  using At = std::tuple_element_t<I, std::tuple<Ts...>>;
};

template <template <class...> class Template, class... Ts>
Types<Ts...> ArgumentsOf(const Template<Ts...>*);
template <class... Ts>
Types<Ts...> ReferentsOf(const std::tuple<Ts&...>&);

template <class T>
auto FindParts() {
  using enum Shape;
  if constexpr (kShape<T> == kStruct) {
    return decltype(ReferentsOf(FieldAccess::Tie(std::declval<T&>()))){};
  } else if constexpr (kShape<T> == kCustom) {
    return Types<typename CustomCodec<T>::Encoded>{};
  } else if constexpr (kShape<T> == kVariant ||
                       (kShape<T> == kTuple && !std::is_same_v<T, std::monostate>)) {
    return decltype(ArgumentsOf(std::declval<T*>())){};
  } else if constexpr (kShape<T> == kOptional) {
    return Types<std::remove_reference_t<decltype(*std::declval<T&>())>>{};
  } else if constexpr (kShape<T> == kArray) {
    return Types<std::remove_reference_t<decltype(std::declval<T&>()[0])>>{};
  } else if constexpr (kShape<T> == kContainer && Map<T>) {
    return Types<std::pair<typename T::key_type, typename T::mapped_type>>{};
  } else if constexpr (kShape<T> == kContainer) {
    return Types<typename T::value_type>{};
  } else {
    return Types<>{};
  }
}

// The types directly inside T: its fields, alternatives, element or encoded form.
template <class T>
using Parts = decltype(FindParts<T>());
template <class T, size_t I = 0>
using Part = typename Parts<T>::template At<I>;

template <class T>
inline constexpr size_t kArraySize = std::extent_v<T>;
template <class T, size_t N>
inline constexpr size_t kArraySize<std::array<T, N>> = N;

// Calls `fn.operator()<I>()` for the index of each part of T.
template <class T, class Fn>
constexpr void ForEachPart(Fn fn) {
  [&]<size_t... I>(std::index_sequence<I...>) {
    (fn.template operator()<I>(), ...);
  }(std::make_index_sequence<Parts<T>::kCount>());
}

// Calls `fn` on each value directly inside `value`. A custom or foreign type has none.
template <class T, class Fn>
void ForEachValue(T& value, Fn fn) {
  using Plain = std::remove_const_t<T>;
  using enum Shape;
  if constexpr (HasFields<Plain>) {
    ForEachPart<Plain>([&]<size_t I> { fn(FieldOf<I>(value)); });
  } else if constexpr (kShape<Plain> == kOptional) {
    if (value) fn(*value);
  } else if constexpr (kShape<Plain> == kVariant) {
    ForEachPart<Plain>([&]<size_t I> {
      if (auto* alternative = std::get_if<I>(&value)) fn(*alternative);
    });
  } else if constexpr (kShape<Plain> == kContainer && Map<Plain>) {
    for (auto&& entry : value) {
      fn(entry.first);
      fn(entry.second);
    }
  } else if constexpr (kShape<Plain> == kContainer || kShape<Plain> == kArray) {
    for (auto&& element : value) fn(element);
  }
}

enum class Verdict : unsigned char { kFound, kSkip, kLookInside };

// Returns Types<U> for the first U in T, or T itself, for which `Test<U>::kVerdict` is kFound, and
// Types<> if there is none. `Path` holds the enclosing user types, which ends recursion.
template <template <class> class Test, class T, class... Path>
auto Search();

template <template <class> class Test, class... Path>
Types<> SearchEach(Types<>);
template <template <class> class Test, class... Path, class First, class... Rest>
auto SearchEach(Types<First, Rest...>) {
  using Found = decltype(Search<Test, First, Path...>());
  if constexpr (Found::kCount > 0) {
    return Found{};
  } else {
    return decltype(SearchEach<Test, Path...>(Types<Rest...>{})){};
  }
}

template <template <class> class Test, class T, class... Path>
auto Search() {
  if constexpr (Test<T>::kVerdict == Verdict::kFound) {
    return Types<T>{};
  } else if constexpr (Test<T>::kVerdict == Verdict::kSkip || (std::is_same_v<T, Path> || ...)) {
    return Types<>{};
  } else if constexpr (kShape<T> == Shape::kStruct || kShape<T> == Shape::kCustom) {
    return decltype(SearchEach<Test, T, Path...>(Parts<T>{})){};
  } else {
    return decltype(SearchEach<Test, Path...>(Parts<T>{})){};
  }
}

template <template <class> class Test, class T>
using Found = decltype(Search<Test, T>());

constexpr Verdict FoundIf(bool found) { return found ? Verdict::kFound : Verdict::kLookInside; }

template <class T>
struct UnsupportedTest {
  static constexpr Verdict kVerdict = FoundIf(kShape<T> == Shape::kUnsupported);
};

template <class T>
inline constexpr bool kCanEncode = false;

}  // namespace internal

// A type that the codecs can store, with everything inside it.
template <class T>
concept Encodable = internal::Found<internal::UnsupportedTest, T>::kCount == 0;

// Stops the compiler with one short error, which names the part of T that cannot be encoded.
template <class T>
constexpr void RequireEncodable() {
  if constexpr (!Encodable<T>) {
    using Culprit = typename internal::Found<internal::UnsupportedTest, T>::template At<0>;
    static_assert(internal::kCanEncode<Culprit>,
                  "Weir cannot encode this type. Hold data by value or in a unique_ptr, and not "
                  "as const. A class needs a default constructor, and WEIR_FIELDS if it has "
                  "private members, constructors or a base. For a protobuf message, "
                  "include serde/protobuf.h. For anything else, write a weir::serde::CustomCodec.");
  }
}

}  // namespace weir::serde
