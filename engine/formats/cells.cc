#include "engine/formats/cells.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "arrow/util/decimal.h"
#include "arrow/util/value_parsing.h"
#include "engine/formats/options.h"
#include "serde/status.h"

namespace weir {
namespace {

using arrow::Type;

constexpr int64_t kMicrosPerDay = 86'400'000'000;

template <typename T>
bool Put(T value, void* out) {
  std::memcpy(out, &value, sizeof(T));
  return true;
}

std::string_view TakeWhile(std::string_view& text, bool (*test)(unsigned char)) {
  const std::string_view taken(text.begin(), std::ranges::find_if_not(text, test));
  text.remove_prefix(taken.size());
  return taken;
}

std::string_view TakeDigits(std::string_view& text) { return TakeWhile(text, absl::ascii_isdigit); }

int NumberOf(std::string_view digits) {
  int number = 0;
  std::from_chars(digits.begin(), digits.end(), number);
  return number;
}

// Respells a number with a decimal point and no thousands separator. Empty if it has its
// separators in the wrong places.
std::string_view Respell(std::string_view text, char point, char thousands, std::string& storage) {
  if (point == '.' && thousands == 0) return text;
  storage = absl::ConsumePrefix(&text, "-") ? "-" : "";
  const std::string_view first = TakeDigits(text);
  storage += first;
  while (thousands != 0 && absl::ConsumePrefix(&text, {&thousands, 1})) {
    const std::string_view group = TakeDigits(text);
    if (first.empty() || first.size() > 3 || group.size() != 3) return "";
    storage += group;
  }
  if (absl::ConsumePrefix(&text, {&point, 1})) storage += '.';
  if (text.contains('.')) return "";
  return storage += text;
}

bool IsPlainInteger(std::string_view text) {
  absl::ConsumePrefix(&text, "-");
  const std::string_view digits = TakeDigits(text);
  return text.empty() && !digits.empty() && (digits[0] != '0' || digits.size() == 1);
}

template <typename T>
bool ParseInteger(std::string_view text, void* out) {
  if (text.size() > 1 && text[0] == '+' && text[1] != '-') text.remove_prefix(1);
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  std::string_view rest(end, text.end());
  if (absl::ConsumePrefix(&rest, ".")) TakeWhile(rest, [](unsigned char c) { return c == '0'; });
  return error == std::errc() && rest.empty() && Put(value, out);
}

template <typename T>
bool ParseFloat(std::string_view text, void* out) {
  T value{};
  if (!arrow::internal::StringToFloat(text.data(), text.size(), '.', &value)) return false;
  // 1e999 is too large, not infinite.
  return (std::isfinite(value) || absl::ascii_isalpha(text.back())) && Put(value, out);
}

bool ParseStrictDouble(std::string_view text, void* out) {
  std::string_view rest = absl::StripPrefix(text, "-");
  const std::string_view whole = TakeDigits(rest);
  if (text.starts_with('+') || (whole.size() > 1 && whole[0] == '0')) return false;
  const bool may_round = whole.size() > 16 || (whole.size() == 16 && whole > "9007199254740992");
  const size_t exponent = rest.find_first_of("eE");
  const bool loses_units = may_round && exponent == std::string_view::npos;
  if (loses_units || !ParseFloat<double>(text, out)) return false;
  // 1e-999 is too small, not zero.
  return exponent == std::string_view::npos || *static_cast<double*>(out) != 0 ||
         text.find_first_of("123456789") > text.find_first_of("eE");
}

bool ParseDecimal(std::string_view text, int precision, int scale, void* out) {
  arrow::Decimal128 value;
  int32_t had_precision = 0;
  int32_t had_scale = 0;
  if (!arrow::Decimal128::FromString(text, &value, &had_precision, &had_scale).ok() ||
      had_precision > 38 || had_scale > 38 || had_precision - had_scale + scale > 38) {
    return false;
  }
  value = had_scale > scale ? value.ReduceScaleBy(had_scale - scale)
                            : value.IncreaseScaleBy(scale - had_scale);
  value.ToBytes(static_cast<uint8_t*>(out));
  return value.FitsInPrecision(precision);
}

bool ParseBoolean(std::string_view text, bool lenient, void* out) {
  static constexpr std::string_view kWords[] = {"false", "true", "f",   "t", "0",
                                                "1",     "no",   "yes", "n", "y"};
  for (size_t i = 0; i < (lenient ? std::size(kWords) : 2); ++i) {
    if (absl::EqualsIgnoreCase(text, kWords[i])) return Put<uint8_t>(i % 2, out);
  }
  return false;
}

enum class Order : uint8_t { kUnknown, kDayFirst, kMonthFirst };

int MonthNamed(std::string_view name) {
  static constexpr std::string_view kMonths[] = {"january",   "february", "march",    "april",
                                                 "may",       "june",     "july",     "august",
                                                 "september", "october",  "november", "december"};
  for (int month = 0; month < 12 && name.size() >= 3; ++month) {
    const bool may_match = kMonths[month][0] == (name[0] | ' ');
    if (may_match && absl::StartsWithIgnoreCase(kMonths[month], name)) return month + 1;
  }
  return 0;
}

// Takes 2024/1/31, 31.01.2024, 31 Jan 2024, Jan 31, 2024 or the like, and gives it as in ISO 8601.
std::optional<std::string> TakeDate(std::string_view& text, Order order) {
  std::array<std::string_view, 3> parts;
  std::array<std::string_view, 2> gaps;
  for (size_t i = 0; i < parts.size(); ++i) {
    parts[i] = TakeDigits(text);
    if (parts[i].empty() && i < 2) parts[i] = TakeWhile(text, absl::ascii_isalpha);
    if (parts[i].empty()) return std::nullopt;
    if (i < 2)
      gaps[i] =
          TakeWhile(text, [](unsigned char c) { return std::string_view("-/., ").contains(c); });
  }
  auto [day, month, year] = parts;
  const bool has_name = MonthNamed(parts[0]) + MonthNamed(parts[1]) > 0;
  if (!has_name &&
      (gaps[0] != gaps[1] || gaps[0].size() != 1 || gaps[0] == " " || gaps[0] == ",")) {
    return std::nullopt;
  }
  if (day.size() == 4 && absl::ascii_isdigit(day[0])) {
    std::swap(day, year);
  } else if (MonthNamed(day) > 0 || (!has_name && gaps[0] != "." && order == Order::kMonthFirst)) {
    std::swap(day, month);
  } else if (!has_name && gaps[0] != "." && order == Order::kUnknown) {
    return std::nullopt;
  }
  if (year.size() != 4 || day.size() > 2 || (!has_name && month.size() > 2)) return std::nullopt;
  // Version numbers look like 2024.1.2.
  if (!has_name && gaps[0] == "." && parts[0].size() == 4 && day.size() + month.size() < 4)
    return std::nullopt;
  return absl::StrFormat("%s-%02d-%02d", year, has_name ? MonthNamed(month) : NumberOf(month),
                         NumberOf(day));
}

// Gives 9:05 PM and the like as in ISO 8601, with any zone. Only `lenient` drops nanoseconds.
std::optional<std::string> RespellTime(std::string_view text, bool lenient) {
  const std::string_view hour_digits = TakeDigits(text);
  if (hour_digits.empty() || hour_digits.size() > 2 || !text.starts_with(':')) return std::nullopt;
  int hour = NumberOf(hour_digits);
  const std::string_view rest =
      TakeWhile(text, [](unsigned char c) { return c == ':' || absl::ascii_isdigit(c); });
  std::string_view fraction = absl::ConsumePrefix(&text, ".") ? TakeDigits(text) : "";
  if (!lenient && fraction.find_first_not_of('0', 6) != std::string_view::npos) return std::nullopt;
  fraction = fraction.substr(0, 6);
  absl::ConsumePrefix(&text, " ");
  if (const bool is_pm = absl::EqualsIgnoreCase(text, "pm");
      is_pm || absl::EqualsIgnoreCase(text, "am")) {
    if (hour < 1 || hour > 12) return std::nullopt;
    hour = (hour % 12) + (is_pm ? 12 : 0);
    text = "";
  }
  return absl::StrFormat("%02d%s%s%s%s", hour, rest, fraction.empty() ? "" : ".", fraction,
                         text == "UTC" ? "Z" : text);
}

struct Moment {
  int64_t micros = 0;
  bool has_time = false;
  bool has_zone = false;
};

std::optional<Moment> ParseIso(std::string_view text) {
  Moment moment = {.has_time = text.size() > 10};
  if (!arrow::internal::ParseTimestampISO8601(text.data(), text.size(), arrow::TimeUnit::MICRO,
                                              &moment.micros, &moment.has_zone)) {
    return std::nullopt;
  }
  return moment;
}

std::optional<Moment> ParseFormatted(std::string_view text, const std::string& format,
                                     bool has_time) {
  absl::Time time;
  if (format.empty() || text.starts_with("inf") || !absl::ParseTime(format, text, &time, nullptr) ||
      time != absl::FromUnixMicros(absl::ToUnixMicros(time))) {
    return std::nullopt;
  }
  return Moment{absl::ToUnixMicros(time), has_time, format.contains("%Ez")};
}

std::optional<Moment> ParseMoment(std::string_view text, Order order, bool lenient,
                                  const Spelling& spelling) {
  // Once the user has given a format, no other spelling is guessed.
  if (const auto moment = ParseIso(text); moment.has_value() || spelling.HasFormats())
    return moment;
  std::optional<std::string> iso = TakeDate(text, order);
  if (!iso.has_value()) return std::nullopt;
  if (absl::ConsumePrefix(&text, " ") || absl::ConsumePrefix(&text, "T")) {
    const std::optional<std::string> time = RespellTime(text, lenient);
    return time.has_value() ? ParseIso(absl::StrCat(*iso, " ", *time)) : std::nullopt;
  }
  return text.empty() ? ParseIso(*iso) : std::nullopt;
}

std::optional<Moment> ParseAsGiven(std::string_view text, const std::string& format,
                                   const Spelling& spelling) {
  return format.empty() ? ParseMoment(text, Order::kUnknown, true, spelling)
                        : ParseFormatted(text, format, true);
}

bool PutDate(const std::optional<Moment>& moment, void* out) {
  return moment.has_value() && moment->micros % kMicrosPerDay == 0 &&
         Put<int32_t>(moment->micros / kMicrosPerDay, out);
}

bool ParseTime(std::string_view text, bool lenient, void* out) {
  const std::optional<std::string> time = RespellTime(text, lenient);
  // 1:30 and 12:30 may be scores or minutes.
  if (!time.has_value() || (!lenient && time->size() < 8 && !absl::ascii_isalpha(text.back())))
    return false;
  const std::optional<Moment> moment = ParseIso("1970-01-01 " + *time);
  return moment.has_value() && !moment->has_zone && Put(moment->micros, out);
}

bool ParseStrictMoment(std::string_view text, Kind kind, const Spelling& spelling, void* out) {
  using enum Kind;
  Order order = Order::kUnknown;
  if (kind >= kDayFirstDate) order = kind < kMonthFirstDate ? Order::kDayFirst : Order::kMonthFirst;
  const std::optional<Moment> moment = ParseMoment(text, order, false, spelling);
  if (!moment.has_value() || moment->has_zone != (kind == kZonedTimestamp)) return false;
  if (kind != kDate && kind != kDayFirstDate && kind != kMonthFirstDate)
    return Put(moment->micros, out);
  return !moment->has_time && PutDate(moment, out);
}

bool ParseStrict(std::string_view text, Kind kind, const Spelling& spelling, void* out) {
  std::string storage;
  if ((Bit(kind) & kPlainNumbers) != 0)
    text = Respell(text, spelling.decimal_point, spelling.thousands, storage);
  switch (kind) {
    case Kind::kBoolean:
      return ParseBoolean(text, false, out);
    case Kind::kInteger:
      return IsPlainInteger(text) && ParseInteger<int64_t>(text, out);
    case Kind::kHugeInteger:
      return IsPlainInteger(text) && ParseDecimal(text, 38, 0, out);
    case Kind::kDouble:
      return ParseStrictDouble(text, out);
    case Kind::kCommaDouble:
      return spelling.may_have_decimal_commas &&
             ParseStrictDouble(Respell(text, ',', 0, storage), out);
    case Kind::kGroupedNumber:
      return !text.starts_with("0,") && ParseStrictDouble(Respell(text, '.', ',', storage), out);
    case Kind::kFormattedDate:
      return PutDate(ParseFormatted(text, spelling.date_format, false), out);
    case Kind::kFormattedTimestamp:
    case Kind::kFormattedZonedTimestamp: {
      const std::optional<Moment> moment = ParseFormatted(text, spelling.timestamp_format, true);
      return moment.has_value() && moment->has_zone == (kind == Kind::kFormattedZonedTimestamp) &&
             Put(moment->micros, out);
    }
    case Kind::kTime:
      return ParseTime(text, false, out);
    default:
      return ParseStrictMoment(text, kind, spelling, out);
  }
}

bool ParseDeclared(std::string_view text, const arrow::DataType& type, const Spelling& spelling,
                   void* out) {
  std::string storage;
  if (arrow::is_numeric(type.id()) || type.id() == Type::DECIMAL128) {
    text = Respell(text, spelling.decimal_point, spelling.thousands, storage);
  }
  switch (type.id()) {
    case Type::BOOL:
      return ParseBoolean(text, true, out);
    case Type::INT8:
      return ParseInteger<int8_t>(text, out);
    case Type::INT16:
      return ParseInteger<int16_t>(text, out);
    case Type::INT32:
      return ParseInteger<int32_t>(text, out);
    case Type::INT64:
      return ParseInteger<int64_t>(text, out);
    case Type::UINT8:
      return ParseInteger<uint8_t>(text, out);
    case Type::UINT16:
      return ParseInteger<uint16_t>(text, out);
    case Type::UINT32:
      return ParseInteger<uint32_t>(text, out);
    case Type::UINT64:
      return ParseInteger<uint64_t>(text, out);
    case Type::FLOAT:
      return ParseFloat<float>(text, out);
    case Type::DOUBLE:
      return ParseFloat<double>(text, out);
    case Type::DECIMAL128: {
      const auto& decimal = static_cast<const arrow::Decimal128Type&>(type);
      return ParseDecimal(text, decimal.precision(), decimal.scale(), out);
    }
    case Type::DATE32:
      return PutDate(ParseAsGiven(text, spelling.date_format, spelling), out);
    case Type::TIME64:
      return ParseTime(text, true, out);
    case Type::TIMESTAMP: {
      const std::optional<Moment> moment = ParseAsGiven(text, spelling.timestamp_format, spelling);
      return moment.has_value() && Put(moment->micros, out);
    }
    default:
      return false;
  }
}

// From DuckDB's specifiers to Abseil's.
std::string TimeFormat(const std::optional<std::string>& format) {
  return absl::StrReplaceAll(format.value_or(""), {{"%S.%f", "%E*S"},
                                                   {"%S.%g", "%E*S"},
                                                   {"%S.%n", "%E*S"},
                                                   {"%z", "%Ez"},
                                                   {"%Y", "%E4Y"},
                                                   {"%-", "%"}});
}

}  // namespace

absl::StatusOr<Spelling> Spelling::From(const FormatOptions& options) {
  OptionReader reader(options);
  Spelling spelling = {
      .decimal_point = reader.Choice("decimal_separator", {".", ","}).value_or(".")[0],
      .thousands = reader.Character("thousands").value_or(0),
      .date_format = TimeFormat(reader.Text("dateformat")),
      .timestamp_format = TimeFormat(reader.Text("timestampformat"))};
  WEIR_RETURN_IF_ERROR(reader.status());
  // Abseil accepts other codes too, and ignores what they say.
  const std::string formats =
      absl::StrReplaceAll(spelling.date_format + " " + spelling.timestamp_format,
                          {{"%%", ""}, {"%E4Y", ""}, {"%E*S", ""}, {"%Ez", ""}});
  for (size_t at = formats.find('%'); at != std::string::npos; at = formats.find('%', at + 1)) {
    if (std::string_view("ymdeHIMSpbBaAFT").contains(formats[at + 1])) continue;
    return absl::UnimplementedError(
        absl::StrCat("the code ", formats.substr(at, 2),
                     " is not supported in dateformat and timestampformat; read the column as "
                     "VARCHAR, and call strptime()"));
  }
  if (spelling.decimal_point != spelling.thousands) return spelling;
  return absl::InvalidArgumentError("the options thousands and decimal_separator must differ");
}

Kinds Classify(std::string_view text, Kinds candidates, const Spelling& spelling) {
  constexpr Kinds kNumbers = kPlainNumbers | Bit(Kind::kCommaDouble) | Bit(Kind::kGroupedNumber);
  text = absl::StripAsciiWhitespace(text);
  const bool has_formats = spelling.HasFormats();
  if (int64_t number = 0; !has_formats && text.size() < 16 && ParseShortInteger(text, number)) {
    return candidates & kNumbers &
           ~(spelling.may_have_decimal_commas ? 0 : Bit(Kind::kCommaDouble));
  }
  candidates &= kScalarKinds;
  if (!text.empty() && !has_formats && absl::ascii_isalpha(text[0]) &&
      MonthNamed(text.substr(0, 3)) == 0) {
    if (text.size() > std::string_view("infinity").size()) return 0;
    candidates &= Bit(Kind::kBoolean) | Bit(Kind::kDouble) | Bit(Kind::kCommaDouble);
    if (!std::string_view("tfni").contains(absl::ascii_tolower(text[0]))) return 0;
  }
  alignas(double) std::array<char, 16> value;
  for (Kinds left = candidates; left != 0; left &= left - 1) {
    const auto kind = static_cast<Kind>(std::countr_zero(left));
    if (!ParseStrict(text, kind, spelling, value.data())) candidates &= ~Bit(kind);
  }
  // A format that the user gave beats a reading as a number: 20240131.
  if (has_formats && (candidates & ~kNumbers) != 0) candidates &= ~kNumbers;
  return candidates;
}

TypeRef TypeOfKind(Kind kind) {
  switch (kind) {
    case Kind::kBoolean:
      return arrow::boolean();
    case Kind::kInteger:
      return arrow::int64();
    case Kind::kHugeInteger:
      return arrow::decimal128(38, 0);
    case Kind::kFormattedDate:
    case Kind::kDate:
    case Kind::kDayFirstDate:
    case Kind::kMonthFirstDate:
      return arrow::date32();
    case Kind::kFormattedTimestamp:
    case Kind::kTimestamp:
    case Kind::kDayFirstTimestamp:
    case Kind::kMonthFirstTimestamp:
      return arrow::timestamp(arrow::TimeUnit::MICRO);
    case Kind::kFormattedZonedTimestamp:
    case Kind::kZonedTimestamp:
      return arrow::timestamp(arrow::TimeUnit::MICRO, "UTC");
    case Kind::kTime:
      return arrow::time64(arrow::TimeUnit::MICRO);
    default:
      return arrow::float64();
  }
}

std::string Excerpt(std::string_view text) {
  constexpr size_t kMostBytes = 60;
  size_t size =
      std::min({text.size(), kMostBytes, text.substr(0, kMostBytes).find_first_of("\r\n")});
  while (size > 0 && size < text.size() && (text[size] & 0xC0) == 0x80) --size;
  return absl::StrCat(text.substr(0, size), size < text.size() ? "..." : "");
}

bool IsNullWord(std::string_view text) {
  static constexpr std::string_view kWords[] = {"",     "NA",   "N/A",  "n/a",
                                                "#N/A", "NULL", "null", "\\N"};
  text = absl::StripAsciiWhitespace(text);
  return text.size() <= 4 && std::ranges::contains(kWords, text);
}

bool ParseCell(std::string_view text, Kind kind, const arrow::DataType& type,
               const Spelling& spelling, void* out) {
  text = absl::StripAsciiWhitespace(text);
  return kind == Kind::kDeclared ? ParseDeclared(text, type, spelling, out)
                                 : ParseStrict(text, kind, spelling, out);
}

}  // namespace weir
