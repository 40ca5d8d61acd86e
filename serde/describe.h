#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>
#include <typeinfo>
#include <utility>

#include "serde/descriptor.h"
#include "serde/shape.h"
#include "serde/typed_columns.h"

namespace weir::serde {
namespace internal {

// Tells the registry that a source file encodes the type in `slot`.
bool NoteUse(TypeDescriptor* const* slot, const char* source_file);

template <class T>
inline TypeDescriptor* descriptor_slot = nullptr;

// Each source file has its own copy, and so notes its own uses at start-up.
template <class T>
static const bool kUseIsNoted = NoteUse(&descriptor_slot<T>, __BASE_FILE__);

template <class T>
void FillDescriptor(TypeDescriptor& type);

template <class T>
TypeDescriptor& DescriptorOf() {
  return BuildDescriptor(&descriptor_slot<T>, typeid(T), &FillDescriptor<T>);
}

template <class T>
consteval Kind KindOf() {
  using enum Shape;
  if constexpr (std::is_same_v<T, bool>) {
    return Kind::kBool;
  } else if constexpr (kShape<T> == kInteger) {
    const Kind first = std::is_signed_v<IntegerOf<T>> ? Kind::kInt8 : Kind::kUint8;
    return static_cast<Kind>(std::to_underlying(first) + (sizeof(T) == 8 ? 3 : sizeof(T) / 2));
  } else if constexpr (kShape<T> == kFloat) {
    return sizeof(T) == 4 ? Kind::kFloat : Kind::kDouble;
  } else if constexpr (kShape<T> == kContainer) {
    return ByteContainer<T> ? Kind::kBytes : Map<T> ? Kind::kMap : Kind::kList;
  } else if constexpr (kShape<T> == kCustom) {
    return Labelled<T> ? Kind::kLabelled : Kind::kCustom;
  } else {
    switch (kShape<T>) {
      case kString:
        return Kind::kString;
      case kStruct:
        return Kind::kStruct;
      case kArray:
        return Kind::kArray;
      case kOptional:
        return Kind::kOptional;
      case kVariant:
        return Kind::kVariant;
      default:
        return Kind::kTuple;
    }
  }
}

template <class T, size_t I>
void* LocateField(void* object) {
  return std::addressof(FieldOf<I>(*static_cast<T*>(object)));
}

template <class T, size_t I>
void ResetField(void* object) {
  T fresh = T();
  FieldOf<I>(*static_cast<T*>(object)) = std::move(FieldOf<I>(fresh));
}

template <class T>
consteval bool DefaultsNameFields() {
  bool all = true;
  for (std::string_view list = FieldAccess::Defaults<T>(); !list.empty();) {
    const std::string_view name = TakeName(list);
    bool found = false;
    ForEachPart<T>([&]<size_t I> { found = found || FieldAccess::Name<T, I>() == name; });
    all = all && found;
  }
  return all;
}

template <class T, size_t I>
void AddPart(TypeDescriptor& type) {
  const TypeDescriptor& part = DescriptorOf<Part<T, I>>();
  if constexpr (kShape<T> == Shape::kStruct) {
    constexpr std::string_view kName = FieldAccess::Name<T, I>();
    if constexpr (kShape<Part<T, I>> == Shape::kOptional ||
                  ListsName(FieldAccess::Defaults<T>(), kName)) {
      AddField(type, kName, part, &LocateField<T, I>, &ResetField<T, I>);
    } else {
      AddField(type, kName, part, &LocateField<T, I>);
    }
  } else if constexpr (kShape<T> == Shape::kTuple) {
    AddField(type, "", part, &LocateField<T, I>);
  } else {
    AddField(type, "", part);
  }
}

template <class T>
void FillDescriptor(TypeDescriptor& type) {
  type.size = sizeof(T);
  if constexpr (kShape<T> == Shape::kForeign) {
    (void)kUseIsNoted<T>;
    Foreign<T>::Describe(type);
  } else {
    type.kind = KindOf<T>();
    type.length = kArraySize<T>;
    if constexpr (Labelled<T>) type.label = CustomCodec<T>::Label();
    if constexpr (IsUserType(KindOf<T>())) {
      (void)kUseIsNoted<T>;
      type.label = type.name;
      type.lacks_registration = true;
    }
    if constexpr (kShape<T> == Shape::kStruct) {
      static_assert(DefaultsNameFields<T>(), "WEIR_DEFAULTS names something that is not a field");
      type.compiled = kFieldWalk;  // Until WEIR_REGISTER replaces it.
    } else {
      type.compiled = kGroupCodec<T>;
    }
    type.reflective = HasFields<T> ? kFieldWalk : type.compiled;
    if constexpr (!ByteContainer<T>) ForEachPart<T>([&]<size_t I> { AddPart<T, I>(type); });
  }
}

}  // namespace internal

// Returns the run-time description of T. Thread-safe.
template <class T>
const TypeDescriptor& Describe() {
  RequireEncodable<T>();
  using Safe = std::conditional_t<Encodable<T>, T, bool>;  // Keeps the error above the only one.
  static const TypeDescriptor& type = internal::DescriptorOf<Safe>();
  return type;
}

}  // namespace weir::serde
