#include "serde/decoder.h"

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>

#include "serde/bytes.h"
#include "serde/column.h"
#include "serde/evolution.h"
#include "serde/page.h"

namespace weir::serde::internal {
namespace {

// Every std::string has room for this many characters and a terminator.
constexpr size_t kShortString = 15;

[[gnu::noinline]] void AssignLong(std::string& to, const char* from, size_t size) {
  to.resize_and_overwrite(size, [=](char* data, size_t) {
    CopyBytes(data, from, size);
    return size;
  });
}

// One fixed-width copy and no call. REQUIRES: size <= kShortString, and 16 bytes at `from`.
[[gnu::always_inline, gnu::flatten]] inline void AssignShort(std::string& to, const char* from,
                                                             size_t size) {
  static_assert(std::string().capacity() >= kShortString);
  if (to.capacity() < kShortString) __builtin_unreachable();
  to.resize_and_overwrite(kShortString, [=](char* data, size_t) {
    std::memcpy(data, from, kShortString + 1);
    return size;
  });
}

}  // namespace

template <class Unsigned>
void Decoder::Integers(Rows rows) {
  TakePage(rows.size, sizeof(Unsigned))
      .template ForEach<sizeof(Unsigned)>(rows.size, [rows](size_t i, uint64_t value) {
        Store(rows[i], static_cast<Unsigned>(value));
      });
}

template void Decoder::Integers<uint8_t>(Rows);
template void Decoder::Integers<uint16_t>(Rows);
template void Decoder::Integers<uint32_t>(Rows);
template void Decoder::Integers<uint64_t>(Rows);

void Decoder::Bools(Rows rows) {
  uint64_t bits = 0;
  TakePage(rows.size, 1).ForEach<1>(rows.size, [rows, &bits](size_t i, uint64_t value) {
    bits |= value;
    Store(rows[i], value != 0);
  });
  if (bits > 1) Fail("a bool is neither 0 nor 1");
}

template <size_t kBytes>
void Decoder::Floats(Rows rows) {
  const Rows local = rows;
  const char* const from = Take(local.size * kBytes).data();
  for (size_t i = 0; i < local.size; ++i) std::memcpy(local[i], from + i * kBytes, kBytes);
}

template void Decoder::Floats<4>(Rows);
template void Decoder::Floats<8>(Rows);

void Decoder::Strings(Rows rows) {
  const Page sizes = TakePage(rows.size, 4);
  const char* from = next_;
  const char* const end = end_;
  sizes.ForEach<4>(rows.size, [rows, end, &from](size_t i, uint64_t size) {
    const auto left = static_cast<size_t>(end - from);
    if (size <= kShortString && left > kShortString) [[likely]] {
      AssignShort(rows.As<std::string>(i), from, size);
    } else {
      if (size > left) Fail("a string is cut short");
      AssignLong(rows.As<std::string>(i), from, size);
    }
    from += size;
  });
  next_ = from;
}

void Decoder::Views(Rows rows) {
  const Page sizes = TakePage(rows.size, 4);
  const char* from = next_;
  const char* const end = end_;
  sizes.ForEach<4>(rows.size, [rows, end, &from](size_t i, uint64_t size) {
    if (size > static_cast<size_t>(end - from)) Fail("a string is cut short");
    rows.As<std::string_view>(i) = {from, size};
    from += size;
  });
  next_ = from;
}

void Decoder::Words(Rows views) {
  if (reinterpret_cast<uintptr_t>(start_) % 8 != 0) {
    throw std::invalid_argument("records that are read in place need an 8-aligned block");
  }
  PerRow<Run> words;
  TakeLengths({words.data(), views.size}, 8);
  Align();
  for (size_t i = 0; i < views.size; ++i) views.As<std::string_view>(i) = Take(8 * words[i].size);
}

void Decoder::Arrays(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows) {
  if (type.length == 0) Empty();
  PerRow<Run> runs;
  for (size_t i = 0; i < rows.size; ++i) runs[i] = {rows[i], type.length};
  Elements(stored.element(), type.element(), {runs.data(), rows.size});
}

void Decoder::Fields(const TypeDescriptor& stored, const TypeDescriptor& type, const Rows& rows,
                     Decoder& in) {
  if (stored.fields.empty()) in.Empty();
  if (&stored != &type && type.kind == Kind::kStruct) return in.MatchFields(stored, type, rows);
  for (size_t i = 0; i < type.fields.size(); ++i) {
    const FieldDescriptor& field = type.fields[i];
    in.Group(*stored.fields[i].type, *field.type, rows.Field(field.locate(rows[0])));
  }
}

void Decoder::MatchFields(const TypeDescriptor& stored, const TypeDescriptor& type,
                          const Rows& rows) {
  for (const FieldDescriptor& field : type.fields) {
    if (FindField(stored, field.name) != nullptr) continue;
    for (size_t i = 0; i < rows.size; ++i) field.reset(rows[i]);
  }
  for (const FieldDescriptor& written : stored.fields) {
    if (const FieldDescriptor* field = FindField(type, written.name)) {
      Group(*written.type, *field->type, rows.Field(field->locate(rows[0])));
    } else {
      SkipGroup(*written.type, rows.size, *this);
    }
  }
}

void Decoder::Lists(const TypeDescriptor& stored, const TypeDescriptor& element,
                    absl::Span<const Run> runs) {
  if (std::ranges::all_of(runs, [](Run run) { return run.size == 0; })) return;
  const Nesting nesting(*this);
  Elements(stored, element, runs);
}

void Decoder::Elements(const TypeDescriptor& stored, const TypeDescriptor& element,
                       absl::Span<const Run> runs) {
  if (element.kind == Kind::kFloat || element.kind == Kind::kDouble) {
    for (const Run run : runs) {
      const std::string_view bytes = Take(run.size * element.size);
      CopyBytes(run.data, bytes.data(), bytes.size());
    }
  } else {
    ForEachGroup(runs, element.size, [&](const Rows& rows) { Group(stored, element, rows); });
  }
}

void Decoder::Variants(const TypeDescriptor& stored, const TypeDescriptor& type,
                       absl::Span<const Run> values) {
  const Nesting nesting(*this);
  PerRow<char*> chosen;
  for (size_t index = 0; index < stored.fields.size(); ++index) {
    if (const Rows rows = WithIndex(values, index, chosen); rows.size > 0) {
      Group(*stored.fields[index].type, *type.fields[index].type, rows);
    }
  }
}

}  // namespace weir::serde::internal
