#include "engine/formats/value_text.h"

#include <array>
#include <charconv>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/civil_time.h"
#include "arrow/array/data.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "arrow/util/bit_util.h"
#include "arrow/util/decimal.h"

namespace weir {
namespace {

using arrow::Type;

constexpr int64_t kMicrosPerDay = 86'400'000'000;

template <typename T>
T At(const arrow::ArrayData& column, int64_t row) {
  return column.GetValues<T>(1)[row];
}

template <typename... Arguments>
void AppendChars(std::string& out, Arguments... arguments) {
  std::array<char, 48> digits;
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), arguments...).ptr);
}

void AppendPadded(uint64_t number, size_t width, std::string& out) {
  const size_t start = out.size();
  AppendChars(out, number);
  if (out.size() - start < width) out.insert(start, width - (out.size() - start), '0');
}

// Always with a point or an exponent, so that it is read back as a float.
template <typename T>
void AppendFloat(T value, std::string& out) {
  if (std::isnan(value)) {
    out += "nan";
  } else if (value != 0 && (std::abs(value) < 1e-4 || std::abs(value) >= 1e16)) {
    AppendChars(out, value, std::chars_format::scientific);
  } else {
    AppendChars(out, value, std::chars_format::fixed);
    if (value == std::trunc(value)) out += ".0";
  }
}

void AppendDate(int64_t days, std::string& out) {
  const absl::CivilDay day = absl::CivilDay(1970, 1, 1) + days;
  if (day.year() < 0) out += '-';
  AppendPadded(std::abs(day.year()), 4, out);
  AppendPadded(day.month(), 2, out += '-');
  AppendPadded(day.day(), 2, out += '-');
}

void AppendTime(int64_t micros, std::string& out) {
  AppendPadded(micros / 3'600'000'000, 2, out);
  AppendPadded(micros / 60'000'000 % 60, 2, out += ':');
  AppendPadded(micros / 1'000'000 % 60, 2, out += ':');
  if (micros % 1'000'000 == 0) return;
  AppendPadded(micros % 1'000'000, 6, out += '.');
  out.erase(out.find_last_not_of('0') + 1);
}

void AppendTimestamp(const arrow::ArrayData& column, int64_t row, std::string& out) {
  const auto micros = At<int64_t>(column, row);
  const int64_t rest = micros % kMicrosPerDay;
  AppendDate((micros / kMicrosPerDay) - (rest < 0 ? 1 : 0), out);
  AppendTime(rest < 0 ? rest + kMicrosPerDay : rest, out += ' ');
  if (!static_cast<const arrow::TimestampType&>(*column.type).timezone().empty()) out += "+00";
}

void AppendInterval(arrow::MonthDayNanoIntervalType::MonthDayNanos interval, std::string& out) {
  const size_t start = out.size();
  for (const auto& [count, unit] :
       {std::pair(interval.months / 12, "year"), std::pair(interval.months % 12, "month"),
        std::pair(interval.days, "day")}) {
    if (count != 0) absl::StrAppend(&out, count, " ", unit, count == 1 || count == -1 ? " " : "s ");
  }
  if (interval.nanoseconds == 0 && out.size() > start) {
    out.pop_back();
    return;
  }
  if (interval.nanoseconds < 0) out += '-';
  AppendTime(std::abs(interval.nanoseconds / 1000), out);
}

void AppendAsJsonString(const arrow::ArrayData& column, int64_t row, std::string& out) {
  std::string text;
  AppendText(column, row, text);
  AppendJsonString(text, out);
}

void AppendNested(const arrow::ArrayData& column, int64_t row, std::string& out) {
  const bool is_list = column.type->id() == Type::LIST;
  out += is_list ? '[' : '{';
  if (column.type->id() == Type::STRUCT) {
    for (int field = 0; field < column.type->num_fields(); ++field) {
      if (field > 0) out += ',';
      AppendJsonString(column.type->field(field)->name(), out);
      AppendJson(*column.child_data[field], column.offset + row, out += ':');
    }
  } else {
    const arrow::ArrayData& items = *column.child_data[0];
    const auto first = At<int32_t>(column, row);
    for (int64_t item = first; item < At<int32_t>(column, row + 1); ++item) {
      if (item > first) out += ',';
      if (is_list) {
        AppendJson(items, item, out);
      } else {
        AppendAsJsonString(*items.child_data[0], items.offset + item, out);
        AppendJson(*items.child_data[1], items.offset + item, out += ':');
      }
    }
  }
  out += is_list ? ']' : '}';
}

}  // namespace

void AppendBinary(std::string_view bytes, std::string& out) {
  for (const unsigned char byte : bytes) {
    if (byte >= ' ' && byte <= '~' && byte != '\\' && byte != '"' && byte != '\'') {
      out += static_cast<char>(byte);
    } else {
      absl::StrAppendFormat(&out, "\\x%02X", byte);
    }
  }
}

std::string_view StringAt(const arrow::ArrayData& column, int64_t row) {
  const int32_t* offsets = column.GetValues<int32_t>(1) + row;
  if (offsets[0] == offsets[1]) return "";
  return {column.GetValues<char>(2, offsets[0]), static_cast<size_t>(offsets[1] - offsets[0])};
}

void AppendText(const arrow::ArrayData& column, int64_t row, std::string& out) {
  switch (column.type->id()) {
    case Type::BOOL:
      out += arrow::bit_util::GetBit(column.buffers[1]->data(), column.offset + row) ? "true"
                                                                                     : "false";
      return;
    case Type::INT8:
      return AppendChars(out, int64_t{At<int8_t>(column, row)});
    case Type::INT16:
      return AppendChars(out, int64_t{At<int16_t>(column, row)});
    case Type::INT32:
      return AppendChars(out, int64_t{At<int32_t>(column, row)});
    case Type::INT64:
      return AppendChars(out, At<int64_t>(column, row));
    case Type::UINT8:
      return AppendChars(out, uint64_t{At<uint8_t>(column, row)});
    case Type::UINT16:
      return AppendChars(out, uint64_t{At<uint16_t>(column, row)});
    case Type::UINT32:
      return AppendChars(out, uint64_t{At<uint32_t>(column, row)});
    case Type::UINT64:
      return AppendChars(out, At<uint64_t>(column, row));
    case Type::FLOAT:
      return AppendFloat(At<float>(column, row), out);
    case Type::DOUBLE:
      return AppendFloat(At<double>(column, row), out);
    case Type::DECIMAL128: {
      const arrow::Decimal128 value(column.GetValues<uint8_t>(1, (column.offset + row) * 16));
      const size_t scale = static_cast<const arrow::Decimal128Type&>(*column.type).scale();
      std::string digits = arrow::Decimal128(arrow::Decimal128::Abs(value)).ToIntegerString();
      if (digits.size() <= scale) digits.insert(0, scale + 1 - digits.size(), '0');
      if (scale > 0) digits.insert(digits.size() - scale, 1, '.');
      return absl::StrAppend(&out, value.IsNegative() ? "-" : "", digits);
    }
    case Type::STRING:
      out += StringAt(column, row);
      return;
    case Type::BINARY:
      return AppendBinary(StringAt(column, row), out);
    case Type::DATE32:
      return AppendDate(At<int32_t>(column, row), out);
    case Type::TIME64:
      return AppendTime(At<int64_t>(column, row), out);
    case Type::TIMESTAMP:
      return AppendTimestamp(column, row, out);
    case Type::INTERVAL_MONTH_DAY_NANO:
      return AppendInterval(At<arrow::MonthDayNanoIntervalType::MonthDayNanos>(column, row), out);
    default:
      return AppendNested(column, row, out);
  }
}

void AppendJson(const arrow::ArrayData& column, int64_t row, std::string& out) {
  const Type::type id = column.type->id();
  if (id == Type::NA || column.IsNull(row)) {
    out += "null";
  } else if (id == Type::STRING) {
    AppendJsonString(StringAt(column, row), out);
  } else if (id == Type::FLOAT || id == Type::DOUBLE) {
    AppendText(column, row, out);
    // Not in JSON's standard, but Python's and DuckDB's spelling, and nothing is lost.
    if (out.ends_with("nan")) out.replace(out.size() - 3, 3, "NaN");
    if (out.ends_with("inf")) out.replace(out.size() - 3, 3, "Infinity");
  } else if (arrow::is_integer(id) || arrow::is_nested(id) || id == Type::BOOL ||
             id == Type::DECIMAL128) {
    AppendText(column, row, out);
  } else {
    AppendAsJsonString(column, row, out);
  }
}

void AppendJsonString(std::string_view text, std::string& out) {
  constexpr std::string_view kEscaped = "\"\\\n\r\t";
  out += '"';
  size_t plain = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (byte >= ' ' && byte != '"' && byte != '\\') continue;
    out += text.substr(plain, at - plain);
    plain = at + 1;
    if (const size_t known = kEscaped.find(text[at]); known != std::string_view::npos) {
      out += {'\\', "\"\\nrt"[known]};
    } else {
      absl::StrAppendFormat(&out, "\\u%04x", byte);
    }
  }
  out += text.substr(plain);
  out += '"';
}

}  // namespace weir
