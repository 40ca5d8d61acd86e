#pragma once

// Searching in UTF-8 text, and counting its characters, which are code points.

#include <algorithm>
#include <cstdint>

#include "engine/table/expression/per_value.h"

namespace weir::scalar {

inline bool IsContinuation(char byte) { return (byte & 0xC0) == 0x80; }
bool IsAscii(Text text);
int64_t CountCharacters(Text text);

// Where the character after the one at `position` starts.
inline size_t NextCharacter(Text text, size_t position) {
  do ++position;
  while (position < text.size() && IsContinuation(text[position]));
  return position;
}

// The bytes that the first `count` characters take, or all of them.
inline size_t SkipCharacters(Text text, int64_t count) {
  size_t position = 0;
  for (; count > 0 && position < text.size(); --count) position = NextCharacter(text, position);
  return position;
}

// The same from the end: where the last `count` characters start.
inline size_t SkipCharactersBack(Text text, int64_t count) {
  size_t position = text.size();
  while (count > 0 && position > 0) count -= IsContinuation(text[--position]) ? 0 : 1;
  return position;
}

// Counting from zero, and without `end`. The bounds may lie outside the text.
inline Text Characters(Text text, int64_t begin, int64_t end) {
  begin = std::max<int64_t>(begin, 0);
  if (end <= begin) return {};
  text.remove_prefix(SkipCharacters(text, begin));
  return std::cmp_greater_equal(end - begin, text.size())
             ? text
             : text.substr(0, SkipCharacters(text, end - begin));
}

// Removes the first character and returns it. REQUIRES: `text` is not empty.
int32_t TakeCodePoint(Text& text);
void AppendCodePoint(TextWriter& out, int32_t code_point);

// As string_view's methods, but quicker: most texts differ at a byte that is tested inline.
inline bool SameText(Text a, Text b) {
  return a.size() == b.size() &&
         (a.empty() || (a[0] == b[0] && a.back() == b.back() && (a.size() <= 2 || a == b)));
}

inline bool EndsWith(Text text, Text part) {
  return text.size() >= part.size() && SameText(text.substr(text.size() - part.size()), part);
}
size_t Find(Text text, Text needle);

// The bytes of all of the rows, which lie end to end.
Text AllBytes(const Vector& texts);
// Reads the first bytes of each text as a number that sorts as they do. Zeros fill up a short one.
class Heads {
 public:
  static constexpr size_t kBytes = sizeof(uint64_t);

  explicit Heads(const Vector& vector) : texts(vector), end_(AllBytes(vector).end()) {}
  static uint64_t Of(Text text);
  uint64_t operator[](int64_t row) const {
    const Text text = texts[row];
    if (std::cmp_less(end_ - text.data(), kBytes)) [[unlikely]]
      return Of(text);
    return std::byteswap(serde::internal::Load<uint64_t>(text.data())) & Mask(text.size());
  }
  // Keeps the first `size` bytes.
  static uint64_t Mask(size_t size) {
    const int half = std::min(size, kBytes) * 4;
    return ~(~uint64_t{0} >> half >> half);
  }

  Reader<Text> texts;

 private:
  const char* end_;
};

// Those of `rows` that start with `prefix`. REQUIRES: none of them is null.
RowSet SelectStartingWith(const Vector& texts, const RowSet& rows, Text prefix);
// Those of `rows` that contain `needle`. REQUIRES: none of them is null.
RowSet SelectContaining(const Vector& texts, const RowSet& rows, Text needle);

}  // namespace weir::scalar
