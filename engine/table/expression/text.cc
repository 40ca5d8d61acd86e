#include "engine/table/expression/text.h"

#include <emmintrin.h>
#include <utf8proc.h>

#include <algorithm>

namespace weir::scalar {

bool IsAscii(Text text) {
  unsigned char bits = 0;
  for (const char byte : text) bits |= byte;
  return bits < 0x80;
}

int64_t CountCharacters(Text text) {
  return text.size() - std::ranges::count_if(text, [](char byte) { return IsContinuation(byte); });
}

int32_t TakeCodePoint(Text& text) {
  int32_t code_point = static_cast<unsigned char>(text[0]);
  utf8proc_ssize_t size = 1;
  if (code_point >= 0x80) {
    size =
        utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()), text.size(), &code_point);
    if (size < 0) Fail("a VARCHAR value is not valid UTF-8");
  }
  text.remove_prefix(size);
  return code_point;
}

void AppendCodePoint(TextWriter& out, int32_t code_point) {
  char* const to = out.Reserve(4);
  out.Commit(to + utf8proc_encode_char(code_point, reinterpret_cast<uint8_t*>(to)));
}

size_t Find(Text text, Text needle) {
  if (needle.empty()) return 0;
  if (needle.size() == 1) return text.find(needle[0]);
  const size_t last = needle.size() - 1;
  const auto matches = [&](size_t at) {
    return last < 2 || text.substr(at + 1, last - 1) == needle.substr(1, last - 1);
  };
  // Tests the first and the last byte at 16 places at once.
  const auto equal = [&](size_t at, char byte) {
    return _mm_cmpeq_epi8(serde::internal::Load<__m128i>(text.data() + at), _mm_set1_epi8(byte));
  };
  size_t at = 0;
  for (; at + last + 16 <= text.size(); at += 16) {
    uint32_t hits = _mm_movemask_epi8(equal(at, needle[0]) & equal(at + last, needle[last]));
    for (; hits != 0; hits &= hits - 1) {
      if (const size_t hit = at + std::countr_zero(hits); matches(hit)) return hit;
    }
  }
  const Text starts = text.substr(0, text.size() - std::min(last, text.size()));
  for (; (at = starts.find(needle[0], at)) != Text::npos; ++at) {
    if (text[at + last] == needle[last] && matches(at)) return at;
  }
  return Text::npos;
}

Text AllBytes(const Vector& texts) {
  const int32_t* const offsets = texts.data->GetValues<int32_t>(1);
  const char* const bytes = texts.data->GetValues<char>(2, 0);
  return {bytes + offsets[0], bytes + offsets[texts.data->length]};
}

uint64_t Heads::Of(Text text) {
  char bytes[kBytes] = {};
  text.copy(bytes, kBytes);
  return std::byteswap(serde::internal::Load<uint64_t>(bytes));
}

RowSet SelectStartingWith(const Vector& texts, const RowSet& rows, Text prefix) {
  const Heads heads(texts);
  RowSet likely =
      rows.Where([=, head = Heads::Of(prefix), mask = Heads::Mask(prefix.size())](int64_t row) {
        return ((heads[row] & mask) == head) > (heads.texts[row].size() < prefix.size());
      });
  if (prefix.size() <= Heads::kBytes) return likely;
  return likely.Where([=](int64_t row) { return heads.texts[row].starts_with(prefix); });
}

RowSet SelectContaining(const Vector& texts, const RowSet& rows, Text needle) {
  if (needle.empty()) return rows;
  if (texts.constant || rows.Count() * 4 < rows.batch_rows()) {
    return rows.Where([&, all = Reader<Text>(texts)](int64_t row) {
      return Find(all[row], needle) != Text::npos;
    });
  }
  // One search through all of the bytes is quicker than one in each short row.
  const int32_t* const offsets = texts.data->GetValues<int32_t>(1);
  const Text bytes(texts.data->GetValues<char>(2, 0), offsets[rows.batch_rows()]);
  RowSet found = RowSet::None(rows.batch_rows());
  for (int64_t row = 0; row < rows.batch_rows(); ++row) {
    const size_t distance = Find(bytes.substr(offsets[row]), needle);
    if (distance == Text::npos) break;
    const int64_t start = offsets[row] + distance;
    while (offsets[row + 1] <= start) ++row;
    if (std::cmp_less_equal(start + needle.size(), offsets[row + 1])) found.Add(row);
  }
  return found &= rows;
}

}  // namespace weir::scalar
