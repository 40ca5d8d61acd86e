#pragma once

// What a record holds outside its own bytes.

#include <cstddef>
#include <string>
#include <string_view>
#include <type_traits>

#include "serde/shape.h"

namespace weir::serde {
namespace internal {

template <class T>
struct HeapTest {
  static constexpr Verdict kVerdict =
      FoundIf(kShape<T> == Shape::kString || kShape<T> == Shape::kContainer || kIsBox<T> ||
              kShape<T> == Shape::kForeign || requires { &CustomCodec<T>::HeapBytes; });
};

template <class T>
struct ViewTest {
  static constexpr Verdict kVerdict = kShape<T> == Shape::kCustom
                                          ? Verdict::kSkip
                                          : FoundIf(std::is_same_v<T, std::string_view> ||
                                                    requires { requires Foreign<T>::kHasViews; });
};

inline constexpr size_t kAllocationOverhead = 16;
inline constexpr size_t kInlineStringBytes = 15;

// The memory of a container's own arrays or nodes.
template <class T>
size_t StorageBytes(const T& container) {
  constexpr size_t kLinks = Contiguous<T> || std::is_same_v<Part<T>, bool> ? 0 : 32;
  if (container.empty()) return 0;
  return container.size() * (sizeof(Part<T>) + kLinks) + kAllocationOverhead;
}

}  // namespace internal

// Whether HeapBytes() can be above zero.
template <class T>
inline constexpr bool kHasHeap = internal::Found<internal::HeapTest, T>::kCount > 0;

// Whether a T can point at bytes that it does not own.
template <class T>
inline constexpr bool kHasViews = internal::Found<internal::ViewTest, T>::kCount > 0;

// Estimates the bytes that `value` owns or views outside sizeof(T). It reads sizes and never
// capacities, so equal values give equal answers.
template <class T>
size_t HeapBytes(const T& value) {
  using namespace internal;  // NOLINT(google-build-using-namespace)
  if constexpr (!kHasHeap<T>) {
    return 0;
  } else if constexpr (std::is_same_v<T, std::string_view>) {
    return value.size();
  } else if constexpr (std::is_same_v<T, std::string>) {
    return value.size() > kInlineStringBytes ? value.size() + kAllocationOverhead : 0;
  } else if constexpr (kShape<T> == Shape::kForeign) {
    return Foreign<T>::HeapBytes(value);
  } else if constexpr (requires { CustomCodec<T>::HeapBytes(value); }) {
    return CustomCodec<T>::HeapBytes(value);
  } else if constexpr (kShape<T> == Shape::kCustom) {
    return serde::HeapBytes<Part<T>>(CustomCodec<T>::Encode(value));
  } else {
    size_t bytes = 0;
    if constexpr (kIsBox<T>) bytes = value ? sizeof(Part<T>) + kAllocationOverhead : 0;
    if constexpr (kShape<T> == Shape::kContainer) {
      bytes = StorageBytes(value);
      if constexpr (!kHasHeap<Part<T>>) return bytes;
    }
    ForEachValue(value, [&](const auto& part) { bytes += serde::HeapBytes(part); });
    return bytes;
  }
}

// Calls `fn(std::string_view&)` on each view inside `value`. `fn` may point the view at a copy of
// the same bytes, which must be 8-aligned if their number is a multiple of 8.
template <class T, class Fn>
void ForEachView(T& value, Fn&& fn) {
  if constexpr (std::is_same_v<T, std::string_view>) {
    fn(value);
  } else if constexpr (kHasViews<T> && internal::kShape<T> == internal::Shape::kForeign) {
    internal::Foreign<T>::ForEachView(value, fn);
  } else if constexpr (kHasViews<T>) {
    // The keys of a set or a map are const, but equal bytes keep their order and their hash.
    internal::ForEachValue(
        value, [&]<class P>(const P& part) { serde::ForEachView(const_cast<P&>(part), fn); });
  }
}

}  // namespace weir::serde
