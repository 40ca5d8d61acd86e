// Numbers that fit share a word, each with a bit for null. A lone one of 64 bits is the word, and
// its null a string that sorts below or above all words. Other keys are bytes:
//
//   key    := value... (value | tail)     a descending value has its bytes inverted
//   value  := 00 | FF                     null, first or last
//           | 80+n byte{n} | 7F-n byte{n} a number, big-endian, less its leading 00 or FF bytes
//           | 01 byte... 00 00            a string, with each 00 as 00 FF
//           | 01 value... 00              a list
//           | 01 value...                 a struct
//   tail   := byte... | FF 00 byte... | FF 01
//
// A tail is a last string that ascends with nulls last: itself, or the rest after a leading FF, or
// null. So most strings need no copy, and most keys are short enough to be hashed in place.

#include "engine/table/table_keys.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string_view>

#include "absl/strings/str_join.h"
#include "engine/table/table_batch.h"
#include "serde/key.h"

namespace weir {
namespace {

using Kind = Column::Kind;
using serde::internal::CopyBytes;
using serde::internal::Load;
using serde::internal::Store;

constexpr size_t kNumberRoom = 1 + sizeof(uint64_t);

bool IsWord(const Column& column) {
  return column.kind() <= Kind::kFloat && column.width() <= sizeof(uint64_t);
}

bool IsTail(const Column& column, const SortKey& key) {
  return column.kind() == Kind::kBytes && !key.descending && !key.nulls_first;
}

uint64_t Flip(const SortKey& key) { return key.descending ? ~uint64_t{0} : 0; }

// What serde::KeyWord() makes of zero.
uint64_t ZeroWord(const Column& column) {
  return column.kind() == Kind::kUnsigned ? 0 : uint64_t{1} << (8 * column.width() - 1);
}

// REQUIRES: IsWord(column).
void ReadWords(const Column& column, size_t begin, size_t count, uint64_t flip,
               uint64_t* __restrict words) {
  WithNumberType(column, [&]<typename T>() {
    if constexpr (sizeof(T) <= sizeof(uint64_t)) {
      const char* __restrict data = column.data() + begin * sizeof(T);
      for (size_t i = 0; i < count; ++i) {
        words[i] = serde::KeyWord(Load<T>(data + i * sizeof(T))) ^ flip;
      }
    }
  });
}

// Touches kNumberRoom bytes.
char* PutNumber(uint64_t word, uint64_t zero, char* to) {
  const uint64_t sign = -static_cast<uint64_t>(word < zero);
  const uint64_t value = word - zero;
  const unsigned size = (std::bit_width((value ^ sign) | 1) + 7) / 8;
  *to = static_cast<char>((0x80 + size) ^ sign);
  Store(to + 1, std::byteswap(value << (64 - 8 * size)));
  return to + 1 + size;
}

char* PutWideNumber(Int128 value, char* to) {
  const Int128 sign = value >> 127;
  int size = 1;
  while (size < 16 && (value ^ sign) >> 8 * size != 0) ++size;
  *to++ = static_cast<char>((0x80 + size) ^ sign);
  while (size-- > 0) *to++ = static_cast<char>(value >> 8 * size);
  return to;
}

Int128 Nanoseconds(const char* interval) {
  constexpr int64_t kDay = int64_t{86'400} * 1'000'000'000;
  const int64_t days = int64_t{Load<int32_t>(interval)} * 30 + Load<int32_t>(interval + 4);
  return Int128{days} * kDay + Load<int64_t>(interval + 8);
}

char* PutString(std::string_view text, bool may_have_zero, char* to) {
  *to++ = 1;
  if (may_have_zero) {
    for (const char byte : text) {
      *to++ = byte;
      if (byte == 0) *to++ = '\xff';
    }
  } else {
    CopyBytes(to, text.data(), text.size());
    to += text.size();
  }
  Store(to, uint16_t{0});
  return to + 2;
}

// Ascending, with nulls last.
char* PutValue(const Column& column, size_t row, char* to) {
  if (column.IsNull(row)) {
    *to = '\xff';
    return to + 1;
  }
  if (IsWord(column)) {
    uint64_t word = 0;
    ReadWords(column, row, 1, 0, &word);
    return PutNumber(word, ZeroWord(column), to);
  }
  if (column.kind() == Kind::kSigned) return PutWideNumber(column.Value<Int128>(row), to);
  if (column.kind() == Kind::kInterval) {
    return PutWideNumber(Nanoseconds(column.data() + row * column.width()), to);
  }
  if (column.kind() == Kind::kBytes) return PutString(column.Bytes(row), true, to);
  *to++ = 1;
  if (column.kind() == Kind::kList) {
    for (size_t at = column.offsets()[row]; at < column.offsets()[row + 1]; ++at) {
      to = PutValue(column.children()[0], at, to);
    }
    *to++ = 0;
  } else {
    for (const Column& field : column.children()) to = PutValue(field, row, to);
  }
  return to;
}

char* PutTail(const Column& column, size_t row, char* to) {
  std::string_view text = column.Bytes(row);
  if (column.IsNull(row) || text.starts_with('\xff')) [[unlikely]] {
    *to++ = '\xff';
    *to++ = column.IsNull(row) ? 1 : 0;
    if (!text.empty()) text.remove_prefix(1);
  }
  CopyBytes(to, text.data(), text.size());
  return to + text.size();
}

std::string_view AllBytes(const Column& column) {
  return {column.data() + column.offsets()[0], column.VariableBytes(0, column.size())};
}

// Lengthens each key by what `put` writes at its end.
template <typename Put>
void Extend(absl::Span<std::string_view> keys, Put put) {
  for (size_t row = 0; row < keys.size(); ++row) {
    char* start = const_cast<char*>(keys[row].data());
    keys[row] = {start, put(row, start + keys[row].size())};
  }
}

// `put` writes a row that is not null, ascending.
template <typename Put>
void ExtendInOrder(absl::Span<std::string_view> keys, const Column& column, const SortKey& key,
                   Put put) {
  Extend(keys, [&](size_t row, char* to) {
    if (column.IsNull(row)) {
      *to = key.nulls_first ? '\0' : '\xff';
      return to + 1;
    }
    char* const end = put(row, to);
    for (; key.descending && to != end; ++to) *to = static_cast<char>(~*to);
    return end;
  });
}

void ReadLoneWord(const Column& column, const SortKey& key, Keys& keys) {
  static constexpr std::string_view kAboveAll = "\xff\xff\xff\xff\xff\xff\xff\xff\xff";
  const size_t rows = column.size();
  if (!column.HasNulls()) return ReadWords(column, 0, rows, Flip(key), keys.SetWords(rows));
  auto* words = reinterpret_cast<uint64_t*>(keys.StartBuilding(rows).Reserve(8 * rows));
  ReadWords(column, 0, rows, Flip(key), words);
  const std::string_view null = key.nulls_first ? "" : kAboveAll;
  std::string_view* views = keys.SetViews(rows);
  keys.MixWithWords();
  for (size_t row = 0; row < rows; ++row) {
    words[row] = std::byteswap(words[row]);
    views[row] =
        column.IsNull(row) ? null : std::string_view(reinterpret_cast<char*>(&words[row]), 8);
  }
}

}  // namespace

TableKeys::TableKeys(const std::vector<int>& columns) : may_reorder_(true) {
  for (const int column : columns) keys_.push_back({column});
}

void TableKeys::Read(const Batch& batch, Keys& keys) {
  Read(TableBatch::From(batch).columns(), batch.size(), keys);
}

void TableKeys::Read(absl::Span<const Column> columns, size_t rows, Keys& keys) {
  if (std::exchange(may_reorder_, false)) {
    std::ranges::stable_partition(
        keys_, [&](const SortKey& key) { return columns[key.column].kind() != Kind::kBytes; });
  }
  if (Pack(columns, rows, false, keys)) return;
  if (keys_.size() == 1) {
    const Column& column = columns[keys_[0].column];
    if (IsWord(column)) return ReadLoneWord(column, keys_[0], keys);
    if (IsTail(column, keys_[0]) && !column.HasNulls() && !AllBytes(column).contains('\xff')) {
      std::string_view* views = keys.SetViews(rows);
      for (size_t row = 0; row < rows; ++row) views[row] = column.Bytes(row);
      return;
    }
  }
  Build(columns, rows, keys);
}

std::string TableKeys::Describe(const Batch& batch, size_t row) {
  std::vector<SortKey> keys = keys_;
  std::ranges::sort(keys, {}, &SortKey::column);  // Read() may have reordered them.
  return absl::StrJoin(keys, ", ", [&](std::string* text, const SortKey& key) {
    *text += TableBatch::From(batch).DescribeValue(key.column, row);
  });
}

void TableKeys::ReadToSort(const Batch& batch, Keys& keys) {
  const std::vector<Column>& columns = TableBatch::From(batch).columns();
  const bool is_word_already = keys_.size() == 1 && !columns[keys_[0].column].HasNulls();
  if (is_word_already || !Pack(columns, batch.size(), true, keys)) Read(batch, keys);
}

// With `by_range`, a column takes only the bits that its values in this batch need.
bool TableKeys::Pack(absl::Span<const Column> columns, size_t rows, bool by_range, Keys& keys) {
  size_t type_bits = 0;
  for (const SortKey& key : keys_) {
    if (!IsWord(columns[key.column])) return false;
    type_bits += 8 * columns[key.column].width() + 1;
  }
  if (!by_range && type_bits > 64) return false;
  uint64_t* __restrict packed = keys.SetWords(rows);
  std::fill_n(packed, rows, 0);
  words_.resize(std::max(words_.size(), rows));
  uint64_t* __restrict words = words_.data();
  int total = 0;
  for (const SortKey& key : keys_) {
    const Column& column = columns[key.column];
    const uint64_t most = ~uint64_t{0} >> (64 - 8 * column.width());
    ReadWords(column, 0, rows, Flip(key) & most, words);
    uint64_t low = by_range ? most : 0;
    uint64_t high = by_range ? 0 : most;
    for (size_t row = 0; by_range && row < rows; ++row) {
      low = std::min(low, words[row]);
      high = std::max(high, words[row]);
    }
    const uint8_t* validity = column.validity();
    const int value_bits = std::bit_width(high - low);
    const int bits = value_bits + (by_range && validity == nullptr ? 0 : 1);
    total += bits;
    if (total > 64 || bits == 64) return false;
    const uint64_t null_bit = bits > value_bits ? uint64_t{1} << value_bits : 0;
    const uint64_t shift = (key.nulls_first ? null_bit : 0) - low;
    for (size_t row = 0; validity != nullptr && row < rows; ++row) {
      words[row] = validity[row] != 0 ? words[row] : (key.nulls_first ? 0 : null_bit) - shift;
    }
    for (size_t row = 0; row < rows; ++row)
      packed[row] = packed[row] << bits | (words[row] + shift);
  }
  return true;
}

void TableKeys::Build(absl::Span<const Column> columns, size_t rows, Keys& keys) {
  // Each key gets room for its longest encoding, and is then filled in column by column.
  const auto is_plain = [&](const SortKey& key) {
    const Column& column = columns[key.column];
    return column.kind() == Kind::kBytes &&
           ((&key == &keys_.back() && IsTail(column, key)) || !AllBytes(column).contains('\0'));
  };
  serde::ByteBuffer& buffer = keys.StartBuilding(rows);
  uint64_t* const starts = keys.SetWords(rows + 1);
  std::fill_n(starts, rows + 1, 0);
  size_t room = 0;
  for (const SortKey& key : keys_) {
    const Column& column = columns[key.column];
    if (IsWord(column)) {
      room += kNumberRoom;
    } else if (is_plain(key)) {
      room += 3;
      const uint64_t* offsets = column.offsets();
      for (size_t row = 0; row <= rows; ++row) starts[row] += offsets[row] - offsets[0];
    } else {
      room += 2 * column.fixed_bytes() + kNumberRoom;
      for (size_t row = 0; row <= rows; ++row) starts[row] += 2 * column.VariableBytes(0, row);
    }
  }
  char* const bytes = buffer.Reserve(starts[rows] + rows * room);
  const absl::Span<std::string_view> views(keys.SetViews(rows), rows);
  for (size_t row = 0; row < rows; ++row) {
    const char* start = bytes + starts[row] + row * room;
    views[row] = {start, start};
  }

  uint64_t* const words = starts;
  for (const SortKey& key : keys_) {
    const Column& column = columns[key.column];
    if (IsWord(column)) {
      ReadWords(column, 0, rows, Flip(key), words);
      const uint64_t zero = ZeroWord(column) ^ Flip(key);
      const auto put = [=](size_t row, char* to) { return PutNumber(words[row], zero, to); };
      if (column.validity() == nullptr) {
        Extend(views, put);
      } else {
        ExtendInOrder(views, column, {.column = key.column, .nulls_first = key.nulls_first}, put);
      }
    } else if (&key == &keys_.back() && IsTail(column, key)) {
      Extend(views, [&](size_t row, char* to) { return PutTail(column, row, to); });
    } else if (is_plain(key)) {
      ExtendInOrder(views, column, key,
                    [&](size_t row, char* to) { return PutString(column.Bytes(row), false, to); });
    } else {
      ExtendInOrder(views, column, key,
                    [&](size_t row, char* to) { return PutValue(column, row, to); });
    }
  }
}

}  // namespace weir
