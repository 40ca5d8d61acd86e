// strftime and strptime. The C library's follow the locale and the machine's zone, and Abseil's
// lack DuckDB's fractions and unpadded numbers.

#include "absl/strings/ascii.h"
#include "engine/table/expression/function_table.h"
#include "engine/table/expression/number_text.h"
#include "engine/table/expression/time_text.h"

namespace weir::scalar {
namespace {

constexpr Text kCodes = "aAbBdfgGhHIjmMnpSuUVwWyYzZ";

// A code, or else one byte that stands for itself.
struct Item {
  char code = '\0';
  char byte = '\0';
  bool padded = true;
};

void Compile(Text format, std::vector<Item>& items) {
  for (size_t i = 0; i < format.size(); ++i) {
    if (format[i] != '%') {
      items.push_back({.byte = format[i]});
      continue;
    }
    const size_t start = i++;
    const bool padded = !format.substr(i).starts_with('-');
    if (!padded) ++i;
    const char code = i < format.size() ? format[i] : '\0';
    if (code == '%') {
      items.push_back({.byte = '%'});
    } else if (code == 'c' || code == 'x' || code == 'X' || code == 'T') {
      Compile(code == 'c' ? "%Y-%m-%d %H:%M:%S" : code == 'x' ? "%Y-%m-%d" : "%H:%M:%S", items);
    } else if (kCodes.contains(code)) {
      items.push_back({.code = code, .padded = padded});
    } else {
      Fail("the format ", Quote(format), " has an unknown code at byte ", start + 1,
           "; the codes are % and one of ", kCodes, "cxXT%");
    }
  }
}

// Keeps the last format compiled, since it is nearly always a constant.
class Format {
 public:
  const std::vector<Item>& Items(Text format) {
    if (format != text_) {
      std::vector<Item> items;
      Compile(format, items);
      items_ = std::move(items);
      text_ = format;
    }
    return items_;
  }

 private:
  std::string text_;
  std::vector<Item> items_;
};

void CheckFormat(Arguments arguments) { Format().Items(ConstantText(*arguments[1]).value_or("")); }

void Write(TextWriter& out, Moment at, const std::vector<Item>& items, bool zoned) {
  const Civil date = ToCivil(at.days);
  const int64_t hour = at.micros / kMicrosPerHour;
  const int64_t fraction = at.micros % kMicrosPerSecond;
  for (const Item& item : items) {
    const auto number = [&](int64_t value, int width) {
      AppendInteger(out, value, item.padded && value >= 0 ? width : 1);
    };
    // clang-format off
    switch (item.code) {
      case 'a': out.Append(DayName(DayOfWeek(at.days)).substr(0, 3)); break;
      case 'A': out.Append(DayName(DayOfWeek(at.days))); break;
      case 'b':
      case 'h': out.Append(MonthName(date.month).substr(0, 3)); break;
      case 'B': out.Append(MonthName(date.month)); break;
      case 'd': number(date.day, 2); break;
      case 'f': number(fraction, 6); break;
      case 'g': number(fraction / 1000, 3); break;
      case 'G': number(ToIsoWeek(at.days).year, 4); break;
      case 'H': number(hour, 2); break;
      case 'I': number((hour + 11) % 12 + 1, 2); break;
      case 'j': number(DayOfYear(at.days), 3); break;
      case 'm': number(date.month, 2); break;
      case 'M': number(at.micros / kMicrosPerMinute % 60, 2); break;
      case 'n': number(fraction * 1000, 9); break;
      case 'p': out.Append(hour < 12 ? "AM" : "PM"); break;
      case 'S': number(at.micros / kMicrosPerSecond % 60, 2); break;
      case 'u': number(IsoDayOfWeek(at.days), 1); break;
      case 'U': number((DayOfYear(at.days) + 6 - DayOfWeek(at.days)) / 7, 2); break;
      case 'V': number(ToIsoWeek(at.days).week, 2); break;
      case 'w': number(DayOfWeek(at.days), 1); break;
      case 'W': number((DayOfYear(at.days) + 7 - IsoDayOfWeek(at.days)) / 7, 2); break;
      case 'y': number(std::abs(date.year) % 100, 2); break;
      case 'Y': number(date.year, 4); break;
      case 'z': out.Append("+00"); break;
      case 'Z': out.Append(zoned ? "UTC" : ""); break;
      default: out.Append(item.byte);
    }
    // clang-format on
  }
}

// Reads one text in a format.
class Reading {
 public:
  explicit Reading(Text text) : in_(absl::StripAsciiWhitespace(text)) {}

  std::optional<Timestamp> Read(const std::vector<Item>& items) {
    bool after_space = true;
    for (const Item& item : items) {
      const bool space = absl::ascii_isspace(item.byte);
      if (!(space ? after_space || TakeSpaces() : Take(item))) return std::nullopt;
      after_space = space;
    }
    if (!in_.done()) return std::nullopt;
    if (afternoon_ >= 0) {
      if (hour_ > 12) return std::nullopt;
      hour_ = hour_ % 12 + afternoon_ * 12;
    }
    const std::optional<Date> date = ResolveDate();
    if (!date) return std::nullopt;
    return MakeTimestamp(
        ToMicros({date->days, hour_ * kMicrosPerHour + minute_ * kMicrosPerMinute +
                                  second_ * kMicrosPerSecond + micros_ - offset_}));
  }

 private:
  bool TakeSpaces() {
    if (!in_.done() && !absl::ascii_isspace(in_.Peek())) return false;
    in_.SkipSpaces();
    return true;
  }

  bool Number(int64_t& field, int digits, int64_t least, int64_t most) {
    field = in_.TakeNumber(1, digits).value_or(-1);
    return field >= least && field <= most;
  }

  bool Name(int64_t& field, Text (*name)(int), int first, int last, size_t length) {
    for (field = first; field <= last; ++field) {
      if (in_.Take(name(field).substr(0, length))) return true;
    }
    return false;
  }

  bool Fraction(int most_digits) {
    int64_t nanos = 0;
    int count = 0;
    for (std::optional<int64_t> digit; count < most_digits && (digit = in_.TakeNumber(1, 1));) {
      nanos += *digit * static_cast<int64_t>(kPowersOfTen[8 - count++]);
    }
    micros_ = (nanos + 500) / 1000;
    return count > 0;
  }

  bool Take(const Item& item) {
    // clang-format off
    switch (item.code) {
      case 'a': return Name(weekday_, DayName, 0, 6, 3);
      case 'A': return Name(weekday_, DayName, 0, 6, Text::npos);
      case 'b':
      case 'h': return Name(month_, MonthName, 1, 12, 3);
      case 'B': return Name(month_, MonthName, 1, 12, Text::npos);
      case 'd': return Number(day_, 2, 1, 31);
      case 'f': return Fraction(6);
      case 'g': return Fraction(3);
      case 'G': return Number(iso_year_, 4, 0, 9999);
      case 'H': return Number(hour_, 2, 0, 23);
      case 'I': return Number(hour_, 2, 1, 12);
      case 'j': return Number(day_of_year_, 3, 1, 366);
      case 'm': return Number(month_, 2, 1, 12);
      case 'M': return Number(minute_, 2, 0, 59);
      case 'n': return Fraction(9);
      case 'p': return Name(afternoon_, [](int pm) -> Text { return pm ? "PM" : "AM"; }, 0, 1, 2);
      case 'S': return Number(second_, 2, 0, 59);
      case 'u': return Number(weekday_, 1, 1, 7);
      case 'U':
      case 'V':
      case 'W': week_code_ = item.code; return Number(week_, 2, item.code == 'V' ? 1 : 0, 53);
      case 'w': return Number(weekday_, 1, 0, 6);
      case 'y': return Number(year_, 2, 0, 99) && (year_ += year_ < 69 ? 2000 : 1900) > 0;
      case 'Y': return Number(year_, 4, 0, 9999);
      case 'z': return TakeOffset();
      case 'Z': return in_.Take("UTC") || in_.Take("GMT");
      default: return in_.Take(item.byte);
    }
    // clang-format on
  }

  bool TakeOffset() {
    const std::optional<int64_t> offset = in_.Take('Z') ? 0 : in_.TakeOffset();
    offset_ = offset.value_or(0);
    return offset.has_value();
  }

  // A month or a day of it comes before a day of the year, and that before a week.
  std::optional<Date> ResolveDate() const {
    if (month_ > 0 || day_ > 0 || (day_of_year_ == 0 && week_code_ == '\0' && iso_year_ < 0)) {
      return MakeDate(year_, std::max<int64_t>(month_, 1), std::max<int64_t>(day_, 1));
    }
    const int64_t new_year = ToDays({year_, 1, 1});
    if (day_of_year_ > 0) {
      const int64_t days = new_year + day_of_year_ - 1;
      return ToCivil(days).year == year_ ? MakeDate(days) : std::nullopt;
    }
    const int first_weekday = week_code_ == 'U' ? 0 : 1;
    const int64_t first_week = week_code_ == 'U' || week_code_ == 'W'
                                   ? new_year + FloorModulo(first_weekday - DayOfWeek(new_year), 7)
                                   : IsoYearStart(iso_year_ < 0 ? year_ : iso_year_);
    return MakeDate(first_week + (week_ - 1) * 7 +
                    (weekday_ < 0 ? 0 : FloorModulo(weekday_ - first_weekday, 7)));
  }

  Scanner in_;
  int64_t year_ = 1900;
  int64_t month_ = 0;
  int64_t day_ = 0;
  int64_t day_of_year_ = 0;
  int64_t iso_year_ = -1;
  char week_code_ = '\0';
  int64_t week_ = 1;
  int64_t weekday_ = -1;
  int64_t hour_ = 0;
  int64_t afternoon_ = -1;
  int64_t minute_ = 0;
  int64_t second_ = 0;
  int64_t micros_ = 0;
  int64_t offset_ = 0;
};

template <class T>
void AddStrftime(FunctionTable& table) {
  Overload& overload = table.Add(
      "strftime", Signature{{TypeOf<T>(), arrow::utf8()}, arrow::utf8()}, [](const Frame& frame) {
        return MapValues(frame, [format = Format(), zoned = IsZoned(*frame.arguments[0].type())](
                                    TextWriter& out, T value, Text text) mutable {
          Write(out, ToMoment(value), format.Items(text), zoned);
        });
      });
  overload.check = CheckFormat;
  overload.may_fail = true;
  table.AddRewrite("strftime", {arrow::utf8(), TypeOf<T>()}, [](Arguments arguments) {
    return MakeCall("strftime", {arguments[1], arguments[0]});
  });
}

// The result has a zone if a format has.
std::optional<Signature> BindStrptime(Arguments arguments) {
  if (arguments.size() != 2 || !ImplicitCastCost(arguments[0], arrow::utf8())) return std::nullopt;
  const std::vector<std::string> formats = ConstantTexts(*arguments[1]);
  if (formats.empty()) return std::nullopt;
  std::vector<Item> items;
  for (const std::string& format : formats) Compile(format, items);
  const bool zoned =
      std::ranges::any_of(items, [](Item item) { return item.code == 'z' || item.code == 'Z'; });
  return Signature{{arrow::utf8(), arguments[1]->type},
                   zoned ? ZonedTimestampType() : TimestampType()};
}

// Tries each format in turn.
Data Strptime(const Frame& frame, bool lenient) {
  const arrow::ArrayData& given = *frame.arguments[1].data;
  const bool many = given.type->id() == arrow::Type::LIST;
  const Reader<Text> texts(many ? *given.child_data[0] : given);
  const auto [begin, end] = many ? ExtentOf(given, 0) : Extent{0, 1};
  std::vector<std::vector<Item>> formats;
  for (int32_t i = begin; i < end; ++i) Compile(texts[i], formats.emplace_back());
  return MapValues(
      frame.type, frame.rows, frame.arguments.first(1), [&](Text text) -> std::optional<Timestamp> {
        for (const std::vector<Item>& format : formats) {
          if (const auto at = Reading(text).Read(format)) return at;
        }
        if (lenient) return std::nullopt;
        Fail(Quote(text), " is not a time in the format ", Quote(texts[begin]),
             many ? " or the others" : "", "; try_strptime gives NULL for such values");
      });
}

}  // namespace

void AddDateFormats(FunctionTable& table) {
  AddStrftime<Timestamp>(table);
  AddStrftime<Date>(table);
  for (const bool lenient : {false, true}) {
    const auto kernel = [lenient](const Frame& frame) { return Strptime(frame, lenient); };
    table
        .Add(lenient ? "try_strptime" : "strptime", "VARCHAR, a constant format or list of them",
             BindStrptime, kernel)
        .may_fail = !lenient;
  }
}

}  // namespace weir::scalar
