#pragma once

// The canonical encoding of keys. Equal keys give equal bytes, and the bytes order (by memcmp, then
// by length) as the keys do. Structs order field by field. -0.0 equals 0.0, and all NaNs are one
// value above infinity. The encoding does not depend on the codec.

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "serde/byte_buffer.h"
#include "serde/bytes.h"
#include "serde/shape.h"

namespace weir::serde {
namespace internal {

template <class T>
struct UnorderedTest {
  static constexpr Verdict kVerdict =
      FoundIf(kShape<T> == Shape::kUnsupported || kShape<T> == Shape::kForeign ||
              (kShape<T> == Shape::kContainer && Unordered<T>));
};

inline constexpr size_t kNotAWord = 9;

// The bytes in every encoding of a K, or more than 8 if they vary or do not fit a word.
template <class K>
consteval size_t KeyWidth() {
  using enum Shape;
  if constexpr (kShape<K> == kInteger || kShape<K> == kFloat) {
    return sizeof(K);
  } else if constexpr (kShape<K> == kArray) {
    return kArraySize<K> * KeyWidth<Part<K>>();
  } else if constexpr (HasFields<K> || kShape<K> == kCustom) {
    return []<class... P>(Types<P...>) { return (size_t{0} + ... + KeyWidth<P>()); }(Parts<K>{});
  } else {
    return kNotAWord;
  }
}

template <size_t kBytes>
inline constexpr uint64_t kLowBytes = kBytes == 0 ? 0 : ~uint64_t{0} >> (64 - 8 * kBytes);

template <class Float>
uint64_t FloatWord(Float value) {
  using Bits = std::conditional_t<sizeof(Float) == 4, uint32_t, uint64_t>;
  constexpr Bits kSign = Bits{1} << (8 * sizeof(Bits) - 1);
  if (std::isnan(value)) return kLowBytes<sizeof(Bits)>;
  const auto bits = std::bit_cast<Bits>(value);
  // Negation maps -0.0 onto the word of 0.0.
  return (bits & kSign) != 0 ? Bits{0} - bits : bits | kSign;
}

// Appends `text` with each 00 as 00 FF, and then 00 00.
void AppendEscaped(std::string_view text, ByteBuffer& out);

void InvertFrom(size_t start, ByteBuffer& out);

}  // namespace internal

// A type with a canonical order: any encodable type without unordered containers, protobuf
// messages or Cap'n Proto records.
template <class K>
concept Key = internal::Found<internal::UnorderedTest, K>::kCount == 0;

// Whether every K encodes to the same number of bytes, at most 8.
template <class K>
inline constexpr bool kIsWordKey = internal::KeyWidth<K>() <= 8;

// Returns the key's encoding as a big-endian number, in the low bytes of the word.
template <class K>
  requires kIsWordKey<K>
uint64_t KeyWord(const K& key) {
  using namespace internal;  // NOLINT(google-build-using-namespace)
  constexpr uint64_t kMask = kLowBytes<KeyWidth<K>()>;
  if constexpr (kShape<K> == Shape::kCustom) {
    return serde::KeyWord<Part<K>>(CustomCodec<K>::Encode(key));
  } else if constexpr (std::is_enum_v<K>) {
    return serde::KeyWord(std::to_underlying(key));
  } else if constexpr (std::is_integral_v<K>) {
    constexpr uint64_t kSign = std::is_signed_v<K> ? kMask / 2 + 1 : 0;
    return (static_cast<uint64_t>(key) ^ kSign) & kMask;
  } else if constexpr (std::is_floating_point_v<K>) {
    return FloatWord(key);
  } else {
    uint64_t word = 0;
    ForEachValue(key, [&]<class P>(const P& part) {
      // A part of eight bytes is the whole key, so the word is still zero.
      word = (word << (8 * KeyWidth<P>() % 64)) | serde::KeyWord(part);
    });
    return kIsA<K, Descending> ? word ^ kMask : word;
  }
}

namespace internal {

// Appends an encoding that is no prefix of another K's, so that more may follow it.
template <class K>
void AppendKeyPart(const K& key, ByteBuffer& out) {
  using enum Shape;
  if constexpr (kIsWordKey<K>) {
    constexpr size_t kWidth = KeyWidth<K>();
    char* end = out.Reserve(8);
    Store(end, std::byteswap(serde::KeyWord(key) << ((64 - 8 * kWidth) % 64)));
    out.ExtendTo(end + kWidth);
  } else if constexpr (kShape<K> == kString) {
    AppendEscaped(key, out);
  } else if constexpr (kShape<K> == kCustom) {
    AppendKeyPart<Part<K>>(CustomCodec<K>::Encode(key), out);
  } else if constexpr (kShape<K> == kContainer) {
    for (const auto& element : key) {
      out.AppendByte(1);
      if constexpr (Map<K>) {
        AppendKeyPart(element.first, out);
        AppendKeyPart(element.second, out);
      } else {
        AppendKeyPart<Part<K>>(element, out);
      }
    }
    out.AppendByte(0);
  } else {
    const size_t start = out.size();
    if constexpr (kShape<K> == kOptional) out.AppendByte(key ? 1 : 0);
    if constexpr (kShape<K> == kVariant) {
      static_assert(Parts<K>::kCount < 256, "a variant in a key has at most 255 alternatives");
      out.AppendByte(static_cast<unsigned char>(key.index()));
    }
    ForEachValue(key, [&](const auto& part) { AppendKeyPart(part, out); });
    if constexpr (kIsA<K, Descending>) InvertFrom(start, out);
  }
}

}  // namespace internal

// Appends the encoding of `key`. That of a lone string or string_view is its own bytes.
template <Key K>
void AppendKey(const K& key, ByteBuffer& out) {
  if constexpr (internal::kShape<K> == internal::Shape::kString) {
    out.Append(key);
  } else {
    internal::AppendKeyPart(key, out);
  }
}

}  // namespace weir::serde
