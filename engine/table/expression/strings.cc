// Functions of text. Positions count characters from 1.

#include <utf8proc.h>

#include <algorithm>

#include "absl/strings/ascii.h"
#include "engine/table/expression/function_table.h"
#include "engine/table/expression/text.h"

namespace weir::scalar {
namespace {

constexpr int64_t kMaxRepeatedBytes = int64_t{256} << 20;

// Keeps sums of positions from overflowing. No text is this long.
int64_t Bounded(int64_t position) {
  return std::clamp(position, -(int64_t{1} << 60), int64_t{1} << 60);
}

Text Substring(Text text, int64_t start, int64_t length) {
  const int64_t from = Bounded(start) + (start < 0 ? CountCharacters(text) : -1);
  const int64_t to = from + Bounded(length);
  return Characters(text, std::min(from, to), std::max(from, to));
}

Data Length(const Frame& frame) {
  if (IsAscii(AllBytes(frame.arguments[0]))) {
    return MapValues(frame, [](Text text) -> int64_t { return text.size(); });
  }
  return MapValues(frame, [](Text text) { return CountCharacters(text); });
}

Data ChangeCase(const Frame& frame, bool upper) {
  const Vector& texts = frame.arguments[0];
  const auto change = [first = upper ? 'a' : 'A'](char c) -> char {
    return static_cast<unsigned char>(c - first) < 26 ? c ^ 0x20 : c;
  };
  if (const Text all = AllBytes(texts); IsAscii(all)) {
    const BufferRef bytes = Allocate(all.size(), false);
    std::ranges::transform(all, bytes->mutable_data_as<char>(), change);
    const absl::Span<const int32_t> old(texts.data->GetValues<int32_t>(1), texts.data->length + 1);
    const BufferRef offsets = Allocate(old.size() * sizeof(int32_t), false);
    std::ranges::transform(old, offsets->mutable_data_as<int32_t>(),
                           [base = old[0]](int32_t offset) { return offset - base; });
    return MakeData(frame.type, texts.Valid(frame.rows), {offsets, bytes});
  }
  return MapValues(frame, [&](TextWriter& out, Text text) {
    while (!text.empty()) {
      if (absl::ascii_isascii(text[0])) {
        out.Append(change(text[0]));
        text.remove_prefix(1);
      } else {
        AppendCodePoint(out, (upper ? utf8proc_toupper : utf8proc_tolower)(TakeCodePoint(text)));
      }
    }
  });
}

// `drops` is given one character.
template <class Drops>
Text Trim(Text text, bool left, bool right, Drops drops) {
  while (left && !text.empty()) {
    const size_t next = NextCharacter(text, 0);
    if (!drops(text.substr(0, next))) break;
    text.remove_prefix(next);
  }
  while (right && !text.empty()) {
    const size_t last = SkipCharactersBack(text, 1);
    if (!drops(text.substr(last))) break;
    text = text.substr(0, last);
  }
  return text;
}

void AddTrim(FunctionTable& table, Text name, bool left, bool right) {
  table.Add(name, [=](Text text) {
    return Trim(text, left, right, [](Text c) {
      if (c.size() == 1) return c[0] == ' ';
      return utf8proc_category(TakeCodePoint(c)) == UTF8PROC_CATEGORY_ZS;
    });
  });
  table.Add(name, [=](Text text, Text characters) {
    return Trim(text, left, right, [&](Text c) { return Find(characters, c) != Text::npos; });
  });
}

void AppendRepeated(TextWriter& out, Text text, int64_t times) {
  if (times <= 0 || text.empty()) return;
  if (std::cmp_greater(times, kMaxRepeatedBytes / text.size())) {
    Fail(times, " copies of ", Quote(text), " would take more than ", kMaxRepeatedBytes >> 20,
         " MiB");
  }
  const size_t size = text.size() * times;
  char* const to = out.Reserve(size);
  for (size_t done = text.copy(to, text.size()); done < size; done *= 2) {
    std::memcpy(to + done, to, std::min(done, size - done));
  }
  out.Commit(to + size);
}

void AddPad(FunctionTable& table, Text name, bool left) {
  table.AddFallible(name, [=](TextWriter& out, Text text, int64_t length, Text fill) {
    text = Characters(text, 0, length);
    const int64_t missing = std::max<int64_t>(length, 0) - CountCharacters(text);
    if (!left) out.Append(text);
    if (missing > 0) {
      const int64_t each = CountCharacters(fill);
      if (each == 0) Fail("cannot lengthen ", Quote(text), " with empty padding");
      AppendRepeated(out, fill, missing / each);
      out.Append(Characters(fill, 0, missing % each));
    }
    if (left) out.Append(text);
  });
}

// Keeps a letter together with its accents.
void Reverse(TextWriter& out, Text text) {
  char* const end = out.Reserve(text.size()) + text.size();
  out.Commit(end);
  if (IsAscii(text)) return void(std::ranges::reverse_copy(text, end - text.size()));
  char* to = end;
  const char* cluster = text.data();
  const auto flush = [&](const char* until) {
    to = std::copy_backward(cluster, until, to);
    cluster = until;
  };
  int32_t state = 0;
  for (int32_t previous = TakeCodePoint(text); !text.empty();) {
    const char* const start = text.data();
    const int32_t next = TakeCodePoint(text);
    if (utf8proc_grapheme_break_stateful(previous, next, &state)) flush(start);
    previous = next;
  }
  flush(text.data());
}

// Gives `visit` each part until it returns false. An empty separator parts the characters.
template <class Visit>
void Split(Text text, Text separator, Visit visit) {
  while (!text.empty()) {
    const size_t end = separator.empty() ? NextCharacter(text, 0) : Find(text, separator);
    if (end >= text.size()) break;
    if (!visit(text.substr(0, end))) return;
    text.remove_prefix(end + separator.size());
  }
  visit(text);
}

Text SplitPart(Text text, Text separator, int64_t number) {
  if (number < 0) {
    Split(text, separator, [&](Text) { return ++number, true; });
    ++number;
  }
  Text found;
  if (number <= 0) return found;
  Split(text, separator, [&](Text part) {
    if (--number == 0) found = part;
    return number > 0;
  });
  return found;
}

void Replace(TextWriter& out, Text text, Text old, Text replacement) {
  for (size_t at; !old.empty() && (at = Find(text, old)) != Text::npos;) {
    out.Append(text.substr(0, at));
    out.Append(replacement);
    text.remove_prefix(at + old.size());
  }
  out.Append(text);
}

void Translate(TextWriter& out, Text text, Text from, Text to) {
  while (!text.empty()) {
    const Text character = text.substr(0, NextCharacter(text, 0));
    text.remove_prefix(character.size());
    if (const size_t at = Find(from, character); at == Text::npos) {
      out.Append(character);
    } else {
      const int64_t index = CountCharacters(from.substr(0, at));
      out.Append(Characters(to, index, index + 1));
    }
  }
}

// Joins the parts that are not null.
Data Join(const Frame& frame, const RowSet& rows, const Vector* separator,
          absl::Span<const Vector> parts) {
  std::vector<std::pair<Reader<Text>, RowSet>> readers;
  for (const Vector& part : parts) readers.emplace_back(Reader<Text>(part), part.Valid(rows));
  return WriteRows<TextWriter>(frame.type, rows, [&](TextWriter& out, int64_t row) {
    bool first = true;
    for (const auto& [texts, valid] : readers) {
      if (!valid.Has(row)) continue;
      if (!first && separator != nullptr) out.Append(Reader<Text>(*separator)[row]);
      out.Append(texts[row]);
      first = false;
    }
  });
}

bool AnyList(Arguments values) {
  return std::ranges::any_of(
      values, [](const ExpressionRef& value) { return value->type->id() == arrow::Type::LIST; });
}

Signature AllAs(const TypeRef& type, Arguments values) {
  return {std::vector(values.size(), type), type};
}

void AddJoins(FunctionTable& table) {
  table.Add(
      "||", "value, value",
      [](Arguments values) -> std::optional<Signature> {
        if (values.size() != 2 || AnyList(values)) return std::nullopt;
        const bool bytes = values[0]->type->id() == arrow::Type::BINARY &&
                           values[1]->type->id() == arrow::Type::BINARY;
        return AllAs(bytes ? arrow::binary() : arrow::utf8(), values);
      },
      PerValue([](TextWriter& out, Text a, Text b) {
        out.Append(a);
        out.Append(b);
      }));
  table.Add(
      "concat", "value, ...",
      [](Arguments values) -> std::optional<Signature> {
        if (values.empty() || AnyList(values)) return std::nullopt;
        return AllAs(arrow::utf8(), values);
      },
      [](const Frame& frame) { return Join(frame, frame.rows, nullptr, frame.arguments); });
  table.Add(
      "concat_ws", "separator, value, ...",
      [](Arguments values) -> std::optional<Signature> {
        if (values.size() < 2) return std::nullopt;
        return AllAs(arrow::utf8(), values);
      },
      [](const Frame& frame) {
        const Vector& separator = frame.arguments[0];
        return Join(frame, separator.Valid(frame.rows), &separator, frame.arguments.subspan(1));
      });
}

Data Contains(const Frame& frame, bool at_start) {
  const Vector& needle = frame.arguments[1];
  if (!needle.constant) {
    return MapValues(frame, [at_start](Text text, Text part) {
      return at_start ? text.starts_with(part) : Find(text, part) != Text::npos;
    });
  }
  const RowSet valid = AllValid(frame.arguments, frame.rows);
  const auto select = at_start ? SelectStartingWith : SelectContaining;
  return MakeBooleans(valid, select(frame.arguments[0], valid, Reader<Text>(needle)[0]));
}

void AddSlices(FunctionTable& table) {
  table.Add("substring substr", [](Text text, int64_t start, int64_t length) {
    return Substring(text, start, length);
  });
  table.Add("substring substr", [](Text text, int64_t start) {
    return text.substr(start < 0 ? SkipCharactersBack(text, -Bounded(start))
                                 : SkipCharacters(text, start - 1));
  });
  table.Add("left", [](Text text, int64_t count) {
    return text.substr(
        0, count < 0 ? SkipCharactersBack(text, -Bounded(count)) : SkipCharacters(text, count));
  });
  table.Add("right", [](Text text, int64_t count) {
    return text.substr(count < 0 ? SkipCharacters(text, -Bounded(count))
                                 : SkipCharactersBack(text, count));
  });
  table.Add("list_extract list_element array_extract",
            [](Text text, int64_t position) { return Substring(text, position, 1); });
  table.Add("list_slice array_slice", [](Text text, int64_t first, int64_t last) {
    const int64_t count = first < 0 || last < 0 ? CountCharacters(text) : 0;
    return Characters(text, first < 0 ? count + first : first - 1,
                      last < 0 ? count + last + 1 : last);
  });
  table.Add("split_part", [](Text text, Text separator, int64_t number) {
    return SplitPart(text, separator, number);
  });
  table.Add("string_split str_split string_to_array split",
            [](TextListWriter& out, Text text, Text separator) {
              Split(text, separator, [&](Text part) { return out.Add(part), true; });
            });
  AddTrim(table, "trim", true, true);
  AddTrim(table, "ltrim", true, false);
  AddTrim(table, "rtrim", false, true);
}

}  // namespace

void AddStrings(FunctionTable& table) {
  const TypeRef& text = arrow::utf8();
  table.Add("length len char_length character_length", Signature{{text}, arrow::int64()}, Length);
  table.Add("strlen octet_length", [](Text text) -> int64_t { return text.size(); });
  table.Add("octet_length", [](Blob blob) -> int64_t { return blob.bytes.size(); });
  table.Add("lower lcase", Signature{{text}, text},
            [](const Frame& frame) { return ChangeCase(frame, false); });
  table.Add("upper ucase", Signature{{text}, text},
            [](const Frame& frame) { return ChangeCase(frame, true); });

  const Signature test{{text, text}, arrow::boolean()};
  table.Add("contains", test, [](const Frame& frame) { return Contains(frame, false); });
  table.Add("starts_with prefix", test, [](const Frame& frame) { return Contains(frame, true); });
  table.Add("ends_with suffix", [](Text text, Text part) { return EndsWith(text, part); });
  table.Add("strpos instr position", [](Text text, Text part) -> int64_t {
    const size_t at = Find(text, part);
    return at == Text::npos ? 0 : CountCharacters(text.substr(0, at)) + 1;
  });

  table.Add("replace", [](TextWriter& out, Text text, Text old, Text replacement) {
    Replace(out, text, old, replacement);
  });
  table.Add("translate",
            [](TextWriter& out, Text text, Text from, Text to) { Translate(out, text, from, to); });
  table.Add("reverse", [](TextWriter& out, Text text) { Reverse(out, text); });
  table.AddFallible("repeat", [](TextWriter& out, Text text, int64_t times) {
    AppendRepeated(out, text, times);
  });
  AddPad(table, "lpad", true);
  AddPad(table, "rpad", false);

  table.Add("ascii", [](Text text) { return text.empty() ? 0 : TakeCodePoint(text); });
  table.Add("unicode ord", [](Text text) { return text.empty() ? -1 : TakeCodePoint(text); });
  table.AddFallible("chr", [](TextWriter& out, int64_t code) {
    if (!std::in_range<int32_t>(code) || !utf8proc_codepoint_valid(code)) {
      Fail(code, " is not a Unicode code point");
    }
    AppendCodePoint(out, code);
  });

  AddJoins(table);
  AddSlices(table);
}

}  // namespace weir::scalar
