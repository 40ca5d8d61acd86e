#pragma once

// The only per-type code of the codecs: thin loops that show the Encoder and the Decoder where the
// values of a C++ type lie.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "serde/bytes.h"
#include "serde/decoder.h"
#include "serde/descriptor.h"
#include "serde/encoder.h"
#include "serde/rows.h"
#include "serde/shape.h"

namespace weir::serde::internal {

template <class T>
concept ByteContainer = kShape<T> == Shape::kContainer && Contiguous<T> &&
                        (std::is_same_v<Part<T>, char> || std::is_same_v<Part<T>, unsigned char> ||
                         std::is_same_v<Part<T>, std::byte>);

template <size_t kBytes>
using UnsignedOf = Types<uint8_t, uint16_t, uint32_t, uint64_t>::At<kBytes == 8 ? 3 : kBytes / 2>;

// The fixed-width integer with the bytes and the order of an integer, an enum or a bool.
template <class T>
auto FindInteger() {
  if constexpr (std::is_enum_v<T>) {
    return FindInteger<std::underlying_type_t<T>>();
  } else if constexpr (std::is_signed_v<T>) {
    return std::make_signed_t<UnsignedOf<sizeof(T)>>();
  } else {
    return UnsignedOf<sizeof(T)>();
  }
}
template <class T>
using IntegerOf = decltype(FindInteger<T>());

// Scratch objects for a group. Unlike a vector, it gives bools addresses.
template <class T>
class Scratch {
 public:
  explicit Scratch(size_t size) : objects_(new T[size]()), size_(size) {}
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() { delete[] objects_; }

  T& operator[](size_t i) { return objects_[i]; }
  Run First(size_t count) { return {AddressOf(objects_), count}; }
  Run All() { return First(size_); }

 private:
  T* objects_;
  size_t size_;
};

// Each specialisation has an Encode and a Decode that make a GroupCodec.
template <class T, Shape = kShape<T>>
struct Columns;

template <class T>
inline constexpr GroupCodec kGroupCodec = {&Columns<T>::Encode, &Columns<T>::Decode};

// The reflective codec's walk over the fields of any struct or tuple.
inline constexpr GroupCodec kFieldWalk = {&Encoder::Fields, &Decoder::Fields};

template <class T>
struct Columns<T, Shape::kInteger> {
  static void Encode(const TypeDescriptor&, const Rows& rows, Encoder& out) {
    out.Integers<IntegerOf<T>>(rows);
  }
  static void Decode(const TypeDescriptor&, const TypeDescriptor&, const Rows& rows, Decoder& in) {
    std::is_same_v<T, bool> ? in.Bools(rows) : in.Integers<UnsignedOf<sizeof(T)>>(rows);
  }
};

template <class T>
struct Columns<T, Shape::kFloat> {
  static void Encode(const TypeDescriptor&, const Rows& rows, Encoder& out) {
    out.Floats<sizeof(T)>(rows);
  }
  static void Decode(const TypeDescriptor&, const TypeDescriptor&, const Rows& rows, Decoder& in) {
    in.Floats<sizeof(T)>(rows);
  }
};

template <class T>
struct Columns<T, Shape::kString> {
  static void Encode(const TypeDescriptor&, const Rows& rows, Encoder& out) {
    out.Strings<T>(rows);
  }
  static void Decode(const TypeDescriptor&, const TypeDescriptor&, const Rows& rows, Decoder& in) {
    std::is_same_v<T, std::string> ? in.Strings(rows) : in.Views(rows);
  }
};

// The registered codec's walk over fields: direct calls, at offsets that the compiler knows.
template <class T>
struct CompiledFields {
  template <size_t I>
  static Rows FieldRows(const Rows& rows) {
    return rows.Field(std::addressof(FieldOf<I>(rows.As<T>(0))));
  }

  static void Encode(const TypeDescriptor& type, const Rows& rows, Encoder& out) {
    if constexpr (Parts<T>::kCount == 0) out.Empty();
    ForEachPart<T>([&]<size_t I> {
      Columns<Part<T, I>>::Encode(*type.fields[I].type, FieldRows<I>(rows), out);
    });
  }

  static void Decode(const TypeDescriptor&, const TypeDescriptor& type, const Rows& rows,
                     Decoder& in) {
    if constexpr (Parts<T>::kCount == 0) in.Empty();
    ForEachPart<T>([&]<size_t I> {
      const TypeDescriptor& field = *type.fields[I].type;
      Columns<Part<T, I>>::Decode(field, field, FieldRows<I>(rows), in);
    });
  }
};

template <class T>
struct Columns<T, Shape::kStruct> : CompiledFields<T> {};
template <class T>
struct Columns<T, Shape::kTuple> : CompiledFields<T> {};

template <class T>
struct Columns<T, Shape::kForeign> {
  static void Encode(const TypeDescriptor& type, const Rows& rows, Encoder& out) {
    out.Group(type, rows);
  }
  static void Decode(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows,
                     Decoder& in) {
    in.Group(stored, type, rows);
  }
};

template <class T>
struct Columns<T, Shape::kArray> {
  static void Encode(const TypeDescriptor& type, const Rows& rows, Encoder& out) {
    out.Arrays(type, rows);
  }
  static void Decode(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows,
                     Decoder& in) {
    in.Arrays(stored, type, rows);
  }
};

template <class T>
struct Columns<T, Shape::kOptional> {
  static Run RunOf(T& value) {
    return value ? Run{AddressOf(std::addressof(*value)), 1} : Run{nullptr, 0};
  }

  static void Encode(const TypeDescriptor& type, const Rows& rows, Encoder& out) {
    PerRow<Run> runs;
    for (size_t i = 0; i < rows.size; ++i) runs[i] = RunOf(rows.As<T>(i));
    out.Lists(type.element(), {runs.data(), rows.size});
  }

  static void Decode(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows,
                     Decoder& in) {
    PerRow<Run> runs;
    in.TakeLengths({runs.data(), rows.size}, sizeof(Part<T>), 1);
    for (size_t i = 0; i < rows.size; ++i) {
      T& value = rows.As<T>(i);
      if (runs[i].size == 0) {
        value.reset();
      } else if constexpr (kIsBox<T>) {
        if (!value) value = std::make_unique<Part<T>>();
      } else {
        if (!value) value = T(std::in_place);
      }
      runs[i] = RunOf(value);
    }
    in.Lists(stored.element(), type.element(), {runs.data(), rows.size});
  }
};

template <class T>
struct Columns<T, Shape::kVariant> {
  static void Encode(const TypeDescriptor& type, const Rows& rows, Encoder& out) {
    PerRow<Run> values;
    for (size_t i = 0; i < rows.size; ++i) {
      const T& value = rows.As<T>(i);
      values[i].size = value.index();
      ForEachValue(value, [&](auto& held) { values[i].data = AddressOf(std::addressof(held)); });
    }
    out.Variants(type, {values.data(), rows.size});
  }

  static void Decode(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows,
                     Decoder& in) {
    PerRow<Run> values;
    in.TakeSizes({values.data(), rows.size}, stored.fields.size() - 1);
    for (size_t i = 0; i < rows.size; ++i) {
      T& value = rows.As<T>(i);
      ForEachPart<T>([&]<size_t I> {
        if (values[i].size != I) return;
        if (value.index() != I) value.template emplace<I>();
        values[i].data = AddressOf(std::get_if<I>(&value));
      });
    }
    in.Variants(stored, type, {values.data(), rows.size});
  }
};

template <class Number>
struct Unaligned {
  operator Number() const { return Load<Number>(bytes); }  // NOLINT(google-explicit-constructor)

  char bytes[sizeof(Number)];
};

// Vectors, which decode in place.
template <class T>
  requires Contiguous<T>
struct Columns<T, Shape::kContainer> {
  // Whether a block holds the elements' own bytes, and as what type they can be read there.
  static constexpr bool kVerbatim = ByteContainer<T> || kShape<Part<T>> == Shape::kFloat;
  using Stored = std::conditional_t<ByteContainer<T>, Part<T>, Unaligned<Part<T>>>;

  static void Encode(const TypeDescriptor& type, const Rows& rows, Encoder& out) {
    PerRow<Run> runs;
    for (size_t i = 0; i < rows.size; ++i) {
      runs[i] = {AddressOf(rows.As<T>(i).data()), rows.As<T>(i).size()};
    }
    if constexpr (ByteContainer<T>) {
      out.Bytes({runs.data(), rows.size});
    } else {
      out.Lists(type.element(), {runs.data(), rows.size});
    }
  }

  static void Decode(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows,
                     Decoder& in) {
    PerRow<Run> runs;
    in.TakeLengths({runs.data(), rows.size}, sizeof(Part<T>));
    for (size_t i = 0; i < rows.size; ++i) {
      T& vector = rows.As<T>(i);
      const size_t size = runs[i].size;
      // Making a vector costs less than growing an empty one.
      const bool anew = kIsA<T, std::vector> && vector.empty() && size > vector.capacity();
      if constexpr (kVerbatim) {
        const auto* first = reinterpret_cast<const Stored*>(in.Take(size * sizeof(Stored)).data());
        anew ? T(first, first + size, vector.get_allocator()).swap(vector)
             : vector.assign(first, first + size);
      } else {
        if constexpr (kIsA<T, std::vector>) {
          if (anew) T(size, vector.get_allocator()).swap(vector);
        }
        vector.resize(size);
        runs[i].data = AddressOf(vector.data());
      }
    }
    if constexpr (!kVerbatim) in.Lists(stored.element(), type.element(), {runs.data(), rows.size});
  }
};

// Maps, sets and other containers, which take their elements one at a time.
template <class T>
struct Columns<T, Shape::kContainer> {
  using Element = Part<T>;

  static void Encode(const TypeDescriptor& type, const Rows& rows, Encoder& out) {
    // The elements of a vector<bool> or a flat_map have no address, so they are copied.
    constexpr bool kInPlace = std::is_reference_v<decltype(*std::declval<const T&>().begin())>;
    PerRow<Run> lengths;
    size_t total = 0;
    for (size_t i = 0; i < rows.size; ++i) total += lengths[i].size = rows.As<T>(i).size();
    Scratch<std::conditional_t<kInPlace, char*, Element>> elements(total);
    for (size_t i = 0, next = 0; i < rows.size; ++i) {
      if constexpr (!kInPlace) lengths[i].data = elements.All().data + next * sizeof(Element);
      for (const auto& element : rows.As<const T>(i)) {
        if constexpr (kInPlace) {
          elements[next++] = AddressOf(std::addressof(element));
        } else {
          elements[next++] = element;
        }
      }
    }
    if constexpr (kInPlace) {
      const absl::Span<char*> addresses(&elements[0], total);
      if constexpr (Unordered<T>) {
        constexpr bool kUniqueKeys =
            requires(T& set, Element e) { set.insert(std::move(e)).second; };
        out.Sort(type, kUniqueKeys, {lengths.data(), rows.size}, addresses);
      }
      out.ScatteredLists(type.element(), {lengths.data(), rows.size}, addresses);
    } else {
      out.Lists(type.element(), {lengths.data(), rows.size});
    }
  }

  static void Decode(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows,
                     Decoder& in) {
    PerRow<Run> lengths;
    size_t unread = in.TakeLengths({lengths.data(), rows.size}, sizeof(Element));
    Scratch<Element> group(std::min(unread, kGroupRows));
    Run ready = group.First(0);
    for (size_t i = 0, next = 0; i < rows.size; ++i) {
      T& container = rows.As<T>(i);
      container.clear();
      for (size_t left = lengths[i].size; left > 0; --left) {
        if (next == ready.size) {
          ready = group.First(std::min(unread, kGroupRows));
          in.Lists(stored.element(), type.element(), {&ready, 1});
          unread -= ready.size;
          next = 0;
        }
        container.insert(container.end(), std::move(group[next++]));
      }
      if (container.size() != lengths[i].size) Reader::Fail("a set or a map holds a key twice");
    }
  }
};

template <class T>
struct Columns<T, Shape::kCustom> {
  static void Encode(const TypeDescriptor& type, const Rows& rows, Encoder& out) {
    Scratch<Part<T>> encoded(rows.size);
    for (size_t i = 0; i < rows.size; ++i) encoded[i] = CustomCodec<T>::Encode(rows.As<const T>(i));
    const Run run = encoded.All();
    out.Elements(type.element(), {&run, 1});
  }

  static void Decode(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows,
                     Decoder& in) {
    Scratch<Part<T>> encoded(rows.size);
    const Run run = encoded.All();
    in.Elements(stored.element(), type.element(), {&run, 1});
    for (size_t i = 0; i < rows.size; ++i) {
      auto value = CustomCodec<T>::Decode(std::move(encoded[i]));
      if constexpr (std::is_same_v<decltype(value), T>) {
        rows.As<T>(i) = std::move(value);
      } else {
        if (!value.ok()) throw std::invalid_argument(std::string(value.status().message()));
        rows.As<T>(i) = *std::move(value);
      }
    }
  }
};

}  // namespace weir::serde::internal
