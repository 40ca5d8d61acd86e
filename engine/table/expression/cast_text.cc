// The casts to and from text.

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "engine/table/expression/cast.h"
#include "engine/table/expression/coercion.h"
#include "engine/table/expression/number_text.h"
#include "engine/table/expression/time_text.h"

namespace weir::scalar {
namespace {

using arrow::Type;

void AppendBlob(TextWriter& out, Text bytes) {
  for (const unsigned char byte : bytes) {
    if (absl::ascii_isprint(byte) && !Text("\\'\"").contains(byte)) {
      out.Append(static_cast<char>(byte));
    } else {
      constexpr Text kDigits = "0123456789ABCDEF";
      out.Append("\\x");
      out.Append(kDigits[byte >> 4]);
      out.Append(kDigits[byte & 15]);
    }
  }
}

std::optional<Text> ParseBlob(Text text, std::string& bytes) {
  bytes.clear();
  while (!text.empty()) {
    uint32_t byte = static_cast<unsigned char>(text[0]);
    if (byte > 127) return std::nullopt;
    if (byte == '\\') {
      if (text.size() < 4 || text[1] != 'x' || !absl::ascii_isxdigit(text[2]) ||
          !absl::ascii_isxdigit(text[3]) || !absl::SimpleHexAtoi(text.substr(2, 2), &byte)) {
        return std::nullopt;
      }
      text.remove_prefix(3);
    }
    bytes += static_cast<char>(byte);
    text.remove_prefix(1);
  }
  return bytes;
}

void AppendQuoted(TextWriter& out, Text text) {
  out.Append('\'');
  for (const char c : text) {
    if (c == '\'' || c == '\\') out.Append('\\');
    out.Append(c);
  }
  out.Append('\'');
}

// The values inside lists, structs or maps, as text.
class Members {
 public:
  explicit Members(const Data& values)
      : nested_(IsNested(*values->type)),
        texts_{CastVector({values}, RowSet::All(values->length), arrow::utf8())} {}

  void Append(TextWriter& out, int64_t index) const {
    if (!IsValid(*texts_.data, index)) return out.Append("NULL");
    const Text text = Reader<Text>(texts_)[index];
    if (!nested_ && NeedsQuotes(text)) return AppendQuoted(out, text);
    out.Append(text);
  }

 private:
  static bool NeedsQuotes(Text text) {
    return text.empty() || absl::ascii_isspace(text.front()) || absl::ascii_isspace(text.back()) ||
           text.find_first_of("\"'(),:=[]{}") != Text::npos || absl::EqualsIgnoreCase(text, "null");
  }

  bool nested_;
  Vector texts_;
};

Data FormatStructs(const Vector& values, const RowSet& rows) {
  const arrow::DataType& type = *values.type();
  std::vector<Members> fields;
  for (int i = 0; i < type.num_fields(); ++i) fields.emplace_back(FieldOf(*values.data, i));
  const bool named = !IsUnnamed(type);
  return WriteRows<TextWriter>(arrow::utf8(), rows, [&](TextWriter& out, int64_t row) {
    out.Append(named ? '{' : '(');
    for (int i = 0; i < type.num_fields(); ++i) {
      if (i > 0) out.Append(", ");
      if (named) {
        AppendQuoted(out, type.field(i)->name());
        out.Append(": ");
      }
      fields[i].Append(out, values.Index(row));
    }
    out.Append(named ? '}' : ')');
  });
}

Data FormatLists(const Vector& values, const RowSet& rows) {
  const arrow::ArrayData& lists = *values.data;
  const int32_t first = ExtentOf(lists, 0).begin;
  const Data elements =
      lists.child_data[0]->Slice(first, ExtentOf(lists, lists.length - 1).end - first);
  const bool map = values.type()->id() == Type::MAP;
  const Members items(map ? FieldOf(*elements, 1) : elements);
  const auto keys = map ? std::optional(Members(FieldOf(*elements, 0))) : std::nullopt;
  return WriteRows<TextWriter>(arrow::utf8(), rows, [&](TextWriter& out, int64_t row) {
    const auto [begin, end] = ExtentOf(lists, values.Index(row));
    out.Append(map ? '{' : '[');
    for (int32_t i = begin; i < end; ++i) {
      if (i > begin) out.Append(", ");
      if (map) {
        keys->Append(out, i - first);
        out.Append('=');
      }
      items.Append(out, i - first);
    }
    out.Append(map ? '}' : ']');
  });
}

}  // namespace

Data FormatVector(const Vector& values, const RowSet& rows) {
  const arrow::DataType& type = *values.type();
  const auto format = [&](auto lambda) {
    return MapValues(arrow::utf8(), rows, {&values, 1}, lambda);
  };
  switch (type.id()) {
    case Type::BOOL:
      return format([](bool value) -> Text { return value ? "true" : "false"; });
    case Type::INT64:
      return format([](TextWriter& out, int64_t value) { AppendInteger(out, value); });
    case Type::FLOAT:
      return format([](TextWriter& out, float value) { AppendFloating(out, value); });
    case Type::DOUBLE:
      return format([](TextWriter& out, double value) { AppendFloating(out, value); });
    case Type::DECIMAL128:
      return format([digits = DigitsOf(type)](TextWriter& out, Int128 value) {
        AppendDecimal(out, value, digits.precision, digits.scale);
      });
    case Type::BINARY:
      return format([](TextWriter& out, Text bytes) { AppendBlob(out, bytes); });
    case Type::DATE32:
      return format([](TextWriter& out, Date date) { AppendDate(out, date.days); });
    case Type::TIME64:
      return format([](TextWriter& out, Time time) { AppendTime(out, time.micros); });
    case Type::TIMESTAMP:
      return format([zone = Text(IsZoned(type) ? "+00" : "")](TextWriter& out, Timestamp at) {
        AppendTimestamp(out, at);
        out.Append(zone);
      });
    case Type::INTERVAL_MONTH_DAY_NANO:
      return format([](TextWriter& out, Interval value) { AppendInterval(out, value); });
    case Type::STRUCT:
      return FormatStructs(values, values.Valid(rows));
    case Type::LIST:
    case Type::MAP:
      return FormatLists(values, values.Valid(rows));
    default:
      const TypeRef& wide = type.id() == Type::UINT64 ? HugeintType() : arrow::int64();
      return FormatVector({CastVector(values, rows, wide)}, rows);
  }
}

Data ParseVector(const Vector& texts, const RowSet& rows, const TypeRef& to) {
  const auto parse = [&](auto lambda) { return MapValues(to, rows, {&texts, 1}, lambda); };
  switch (to->id()) {
    case Type::BOOL:
      return parse([](Text text) { return ParseBoolean(text); });
    case Type::FLOAT:
      return parse([](Text text) { return ParseFloating<float>(text); });
    case Type::DOUBLE:
      return parse([](Text text) { return ParseFloating<double>(text); });
    case Type::DECIMAL128:
      return parse([digits = DigitsOf(*to)](Text text) {
        const std::optional<Int128> value = ParseDecimal(text, digits.scale);
        return value && FitsPrecision(*value, digits.precision) ? value : std::nullopt;
      });
    case Type::BINARY:
      return parse([bytes = std::string()](Text text) mutable { return ParseBlob(text, bytes); });
    case Type::DATE32:
      return parse([](Text text) { return ParseDate(text); });
    case Type::TIME64:
      return parse([](Text text) { return ParseTime(text); });
    case Type::TIMESTAMP:
      return parse([](Text text) { return ParseTimestamp(text); });
    case Type::INTERVAL_MONTH_DAY_NANO:
      return parse([](Text text) { return ParseInterval(text); });
    default:
      const Vector wide{MapValues(HugeintType(), rows, {&texts, 1},
                                  [](Text text) { return ParseInteger(text); })};
      return CastVector(wide, rows, to, /*lenient=*/true);
  }
}

}  // namespace weir::scalar
