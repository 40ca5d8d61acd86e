#include "serde/encoder.h"

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "serde/bytes.h"
#include "serde/page.h"

namespace weir::serde::internal {
namespace {

// A std::string always has this much memory behind data(), counting its terminator.
constexpr size_t kShortString = 16;
static_assert(std::string().capacity() + 1 >= kShortString);

[[noreturn]] void ThrowTooLarge() {
  throw std::length_error(
      "the records of one block take 2 GiB or more, which is the limit; split the largest record "
      "into several");
}

template <class T>
void SortBy(absl::Span<char*> elements, ptrdiff_t offset) {
  std::ranges::sort(elements, {}, [offset](const char* element) -> decltype(auto) {
    if constexpr (std::is_integral_v<T>) {
      return Load<T>(element + offset);
    } else {
      return *reinterpret_cast<const T*>(element + offset);
    }
  });
}

// Rows without their number. Two words travel in registers, where three would be copied through
// memory at a cost that shows in small blocks.
template <class T>
class Values {
 public:
  explicit Values(const Rows& rows) : owners_(rows.owners), offset_(rows.offset) {}
  const T* operator[](size_t i) const { return reinterpret_cast<const T*>(owners_[i] + offset_); }

 private:
  char* const* owners_;
  ptrdiff_t offset_;
};

// Writes a page of one-byte sizes and the characters in a single pass, and returns the end. Gives
// up, with null, at a long string.
char* WriteShortStrings(char* to, Values<std::string> strings, size_t count) {
  char* const sizes = WritePageHeader(to, {.base = 0, .width = 1});
  to = sizes + count;
#pragma clang loop unroll_count(4)
  for (size_t i = 0; i < count; ++i) {
    const std::string_view value = *strings[i];
    if (value.size() > kShortString) [[unlikely]]
      return nullptr;
    sizes[i] = static_cast<char>(value.size());
    std::memcpy(to, value.data(), kShortString);  // The next copy overwrites the excess.
    to += value.size();
  }
  return to;
}

}  // namespace

class Encoder::Nesting {
 public:
  explicit Nesting(Encoder& encoder) : depth_(encoder.depth_) {
    if (++depth_ > kMaxDepth) {
      throw std::length_error(absl::StrCat("a record is nested more than ", kMaxDepth,
                                           " levels deep; keep long chains in a vector"));
    }
  }
  ~Nesting() { --depth_; }

 private:
  int& depth_;
};

char* Encoder::Reserve(size_t bytes) {
  if (bytes + (out_.size() - block_start_) >= kMaxBlockBytes) ThrowTooLarge();
  return out_.Reserve(bytes + kShortString);
}

size_t Encoder::Align() {
  const size_t size = RoundUpTo8(out_.size() - block_start_);
  if (size >= kMaxBlockBytes) ThrowTooLarge();
  Store(out_.Reserve(8), uint64_t{0});
  out_.Resize(block_start_ + size);
  return size;
}

template <class Get>
void Encoder::Numbers(size_t count, Get get) {
  char* to = Reserve(PageRoom(count));
  WritePage(to, count, GuessWindow(count, get), get);
  out_.ExtendTo(to);
}

void Encoder::Sizes(absl::Span<const Run> runs) {
  Numbers(runs.size(), [data = runs.data()](size_t i) { return data[i].size; });
}

template <class Integer>
void Encoder::Integers(Rows rows) {
  Numbers(rows.size,
          [values = Values<Integer>(rows)](size_t i) { return Load<Integer>(values[i]); });
}

template void Encoder::Integers<int8_t>(Rows);
template void Encoder::Integers<int16_t>(Rows);
template void Encoder::Integers<int32_t>(Rows);
template void Encoder::Integers<int64_t>(Rows);
template void Encoder::Integers<uint8_t>(Rows);
template void Encoder::Integers<uint16_t>(Rows);
template void Encoder::Integers<uint32_t>(Rows);
template void Encoder::Integers<uint64_t>(Rows);

template <size_t kBytes>
void Encoder::Floats(Rows rows) {
  char* const to = Reserve(rows.size * kBytes);
  const Rows local = rows;
  for (size_t i = 0; i < local.size; ++i) std::memcpy(to + i * kBytes, local[i], kBytes);
  out_.ExtendTo(to + local.size * kBytes);
}

template void Encoder::Floats<4>(Rows);
template void Encoder::Floats<8>(Rows);

template <class String>
void Encoder::Strings(Rows rows) {
  const Values<String> strings(rows);
  const auto size = [strings](size_t i) { return strings[i]->size(); };
  const size_t count = rows.size;
  const Window guess = GuessWindow(count, size);
  char* to = Reserve(PageRoom(count) + count * kShortString);
  if constexpr (std::is_same_v<String, std::string>) {
    const char* end =
        guess.base == 0 && guess.width == 1 ? WriteShortStrings(to, strings, count) : nullptr;
    if (end != nullptr) return out_.ExtendTo(end);
  }
  if (WritePage(to, count, guess, size) > kShortString) {
    out_.ExtendTo(to);
    size_t total = 0;
    for (size_t i = 0; i < count; ++i) total += size(i);
    to = Reserve(total);
  }
  for (size_t i = 0; i < count; ++i) {
    const std::string_view value = *strings[i];
    CopyBytes(to, value.data(), value.size());
    to += value.size();
  }
  out_.ExtendTo(to);
}

template void Encoder::Strings<std::string>(Rows);
template void Encoder::Strings<std::string_view>(Rows);

void Encoder::Bytes(absl::Span<const Run> runs) {
  Lengths(runs, 1);
  Verbatim(runs, 1);
}

void Encoder::Verbatim(absl::Span<const Run> runs, size_t element_size) {
  char* to = Reserve(TotalSize(runs) * element_size);
  for (const Run run : runs) {
    CopyBytes(to, run.data, run.size * element_size);
    to += run.size * element_size;
  }
  out_.ExtendTo(to);
}

void Encoder::Words(Rows views) {
  PerRow<Run> words;
  for (size_t i = 0; i < views.size; ++i) words[i].size = views.As<std::string_view>(i).size() / 8;
  Lengths({words.data(), views.size}, 8);
  Align();
  for (size_t i = 0; i < views.size; ++i) out_.Append(views.As<std::string_view>(i));
}

void Encoder::Arrays(const TypeDescriptor& type, const Rows& rows) {
  if (type.length == 0) Empty();
  PerRow<Run> runs;
  for (size_t i = 0; i < rows.size; ++i) runs[i] = {rows[i], type.length};
  Elements(type.element(), {runs.data(), rows.size});
}

void Encoder::Fields(const TypeDescriptor& type, const Rows& rows, Encoder& out) {
  if (type.fields.empty()) out.Empty();
  for (const FieldDescriptor& field : type.fields) {
    out.Group(*field.type, rows.Field(field.locate(rows[0])));
  }
}

size_t Encoder::Lengths(absl::Span<const Run> runs, size_t element_size) {
  const size_t total = TotalSize(runs);
  element_bytes_ += total * element_size;
  if (element_bytes_ >= kMaxBlockBytes) ThrowTooLarge();
  Sizes(runs);
  return total;
}

void Encoder::Lists(const TypeDescriptor& element, absl::Span<const Run> runs) {
  if (Lengths(runs, element.size) == 0) return;
  const Nesting nesting(*this);
  Elements(element, runs);
}

void Encoder::Elements(const TypeDescriptor& element, absl::Span<const Run> runs) {
  if (element.kind == Kind::kFloat || element.kind == Kind::kDouble) {
    Verbatim(runs, element.size);
  } else {
    ForEachGroup(runs, element.size, [&](const Rows& rows) { Group(element, rows); });
  }
}

void Encoder::ScatteredLists(const TypeDescriptor& element, absl::Span<const Run> lengths,
                             absl::Span<char* const> elements) {
  if (Lengths(lengths, element.size) == 0) return;
  const Nesting nesting(*this);
  for (size_t done = 0; done < elements.size(); done += kGroupRows) {
    Group(element, {&elements[done], std::min(kGroupRows, elements.size() - done)});
  }
}

void Encoder::Variants(const TypeDescriptor& type, absl::Span<const Run> values) {
  for (const Run value : values) {
    if (value.size >= type.fields.size()) {
      throw std::invalid_argument(absl::StrCat("a ", type.name, " holds no value"));
    }
  }
  Sizes(values);
  const Nesting nesting(*this);
  PerRow<char*> chosen;
  for (size_t index = 0; index < type.fields.size(); ++index) {
    if (const Rows rows = WithIndex(values, index, chosen); rows.size > 0) {
      Group(*type.fields[index].type, rows);
    }
  }
}

void Encoder::Sort(const TypeDescriptor& type, bool unique_keys, absl::Span<const Run> lengths,
                   absl::Span<char*> elements) const {
  if (elements.empty()) return;
  const TypeDescriptor* key = &type.element();
  ptrdiff_t offset = 0;
  if (type.kind == Kind::kMap && unique_keys) {
    offset = AddressOf(key->fields[0].locate(elements[0])) - elements[0];
    key = key->fields[0].type;
  }
  std::vector<std::pair<std::string, char*>> encoded;
  ByteBuffer bytes;
  for (const Run length : lengths) {
    const absl::Span<char*> one = elements.first(length.size);
    elements.remove_prefix(length.size);
    if (one.size() < 2) continue;
    if (key->kind == Kind::kString) {
      key->size == sizeof(std::string) ? SortBy<std::string>(one, offset)
                                       : SortBy<std::string_view>(one, offset);
    } else if (key->kind == Kind::kInt64) {
      SortBy<int64_t>(one, offset);
    } else if (key->kind == Kind::kInt32) {
      SortBy<int32_t>(one, offset);
    } else if (key->kind == Kind::kUint64) {
      SortBy<uint64_t>(one, offset);
    } else if (key->kind == Kind::kUint32) {
      SortBy<uint32_t>(one, offset);
    } else {
      encoded.clear();
      for (char* const element : one) {
        bytes.Clear();
        Encoder alone(bytes, 0, compiled_);
        alone.depth_ = depth_;
        const Nesting nesting(alone);
        alone.Group(*key, {&element, 1, offset});
        encoded.emplace_back(bytes.view(), element);
      }
      std::ranges::sort(encoded);
      for (size_t i = 0; i < one.size(); ++i) one[i] = encoded[i].second;
    }
  }
}

}  // namespace weir::serde::internal
