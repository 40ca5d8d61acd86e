// Making dates, times and intervals, and the operators on them.

#include <cmath>

#include "engine/table/expression/calendar.h"
#include "engine/table/expression/function_table.h"
#include "engine/table/expression/number_text.h"
#include "engine/table/expression/time_text.h"

namespace weir::scalar {
namespace {

// How the operands of a failed operation are shown.
using scalar::Describe;
std::string Describe(Text text) { return std::string(text); }
std::string Describe(int64_t number) { return absl::StrCat(number); }
std::string Describe(double number) { return FloatingToString(number); }

template <class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void OutOfRange(TypeRef (*type)(), Parts... operation) {
  Fail(absl::StrCat(Describe(operation)..., " is out of range for ", TypeName(*type())));
}

template <class T, class... Parts>
T InRange(std::optional<T> result, Parts... operation) {
  if (!result) OutOfRange(TypeOf<T>, operation...);
  return *result;
}

// Far out of every range if it is not finite.
Int128 ToInteger(double value) {
  return std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : Int128{1} << 80;
}

// Months first, which stop at a month's last day.
Timestamp Shift(Timestamp at, Interval span, int sign) {
  Moment moment = ToMoment(at);
  if (span.months != 0) {
    Civil date = ToCivil(moment.days);
    const int64_t month = date.year * 12 + date.month - 1 + int64_t{sign} * span.months;
    date.year = FloorDivide(month, 12);
    date.month = FloorModulo(month, 12) + 1;
    date.day = std::min(date.day, DaysInMonth(date.year, date.month));
    moment.days = ToDays(date);
  }
  moment.days += int64_t{sign} * span.days;
  moment.micros += sign * MicrosOf(span);
  return InRange(MakeTimestamp(ToMicros(moment)), at, sign > 0 ? " + " : " - ", span);
}

Time Shift(Time time, Interval span, int sign) {
  return {FloorModulo(time.micros + sign * MicrosOf(span), kMicrosPerDay)};
}

Date Shift(Date date, int64_t days, int sign) {
  return InRange(MakeDate(date.days + Int128{sign} * days), date, sign > 0 ? " + " : " - ", days);
}

Interval Shift(Interval a, Interval b, int sign) {
  return InRange(MakeInterval(a.months + int64_t{sign} * b.months, a.days + int64_t{sign} * b.days,
                              MicrosOf(a) + sign * MicrosOf(b)),
                 a, sign > 0 ? " + " : " - ", b);
}

template <class Value, class Amount>
void AddShifts(FunctionTable& table) {
  for (const int sign : {1, -1}) {
    table.AddFallible(sign > 0 ? "+ add" : "- subtract",
                      [sign](Value value, Amount amount) { return Shift(value, amount, sign); });
  }
}

// For an operator whose operands may come in either order.
template <class First, class Second>
void AddSwapped(FunctionTable& table, Text sign) {
  table.AddRewrite(sign, {TypeOf<Second>(), TypeOf<First>()}, [sign](Arguments operands) {
    return MakeCall(sign, {operands[1], operands[0]});
  });
}

// The fraction of a month becomes days, and that of a day becomes time, each to six places.
std::optional<Interval> Scale(Interval span, double factor) {
  constexpr double kSecondsPerDay = 86'400;
  const auto tidy = [](double value) { return std::nearbyint(value * 1e6) / 1e6; };
  double months = 0;
  double days = 0;
  double carried_days = 0;
  const double month_rest = tidy(std::modf(span.months * factor, &months) * kDaysPerMonth);
  double seconds =
      tidy((std::modf(span.days * factor, &days) + std::modf(month_rest, &carried_days)) *
           kSecondsPerDay);
  const double whole_days = std::trunc(seconds / kSecondsPerDay);
  seconds -= whole_days * kSecondsPerDay;
  return MakeInterval(ToInteger(months), ToInteger(days + carried_days + whole_days),
                      ToInteger(std::nearbyint(MicrosOf(span) * factor + seconds * 1e6)));
}

// In years, months, days and time, borrowing the length of the earlier month.
Interval Age(Timestamp end, Timestamp start) {
  const int sign = end.micros < start.micros ? -1 : 1;
  const Moment later = ToMoment(sign > 0 ? end : start);
  const Moment earlier = ToMoment(sign > 0 ? start : end);
  const Civil a = ToCivil(later.days);
  const Civil b = ToCivil(earlier.days);
  const int64_t micros = later.micros - earlier.micros;
  int days = a.day - b.day - (micros < 0 ? 1 : 0);
  const int64_t months = (a.year - b.year) * 12 + a.month - b.month - (days < 0 ? 1 : 0);
  if (days < 0) days += DaysInMonth(b.year, b.month);
  return *MakeInterval(sign * months, sign * days, sign * FloorModulo(micros, kMicrosPerDay));
}

void AddOperators(FunctionTable& table) {
  AddShifts<Timestamp, Interval>(table);
  AddShifts<Date, int64_t>(table);
  AddShifts<Time, Interval>(table);
  AddShifts<Interval, Interval>(table);
  table.AddFallible("+", [](Date date, Time time) {
    return InRange(MakeTimestamp(ToMicros({date.days, time.micros})), date);
  });
  AddSwapped<Timestamp, Interval>(table, "+");
  AddSwapped<Date, int64_t>(table, "+");
  AddSwapped<Time, Interval>(table, "+");
  AddSwapped<Date, Time>(table, "+");
  table.AddRewrite("date_add", "date or timestamp, interval", 2,
                   [](Arguments operands) { return MakeCall("+", {operands[0], operands[1]}); });

  table.Add("- subtract", [](Date a, Date b) { return int64_t{a.days} - b.days; });
  table.AddFallible("- subtract", [](Timestamp a, Timestamp b) {
    int64_t micros;
    const bool overflowed = __builtin_sub_overflow(a.micros, b.micros, &micros);
    return InRange(
        overflowed ? std::nullopt : MakeInterval(0, micros / kMicrosPerDay, micros % kMicrosPerDay),
        a, " - ", b);
  });
  table.Add("age", [](Timestamp end, Timestamp start) { return Age(end, start); });
  table.AddFallible("negate", [](Interval span) { return Shift(Interval(), span, -1); });

  table.AddFallible("*", [](Interval span, int64_t times) {
    const Int128 n = times;
    return InRange(MakeInterval(span.months * n, span.days * n, MicrosOf(span) * n), span, " * ",
                   times);
  });
  table.AddFallible("*", [](Interval span, double factor) {
    return InRange(Scale(span, factor), span, " * ", factor);
  });
  AddSwapped<Interval, int64_t>(table, "*");
  AddSwapped<Interval, double>(table, "*");
  table.AddFallible("/", [](Interval span, double divisor) -> std::optional<Interval> {
    if (divisor == 0) return std::nullopt;
    return InRange(Scale(span, 1 / divisor), span, " / ", divisor);
  });
}

void AddIntervalMakers(FunctionTable& table) {
  using enum DatePart;
  static constexpr std::pair<Text, DatePart> kWhole[] = {{"to_millennia", kMillennium},
                                                         {"to_centuries", kCentury},
                                                         {"to_decades", kDecade},
                                                         {"to_years", kYear},
                                                         {"to_quarters", kQuarter},
                                                         {"to_months", kMonth},
                                                         {"to_weeks", kWeek},
                                                         {"to_days", kDay},
                                                         {"to_hours", kHour},
                                                         {"to_minutes", kMinute},
                                                         {"to_microseconds", kMicrosecond}};
  for (const auto& [name, part] : kWhole) {
    table.AddFallible(name, [length = LengthOf(part)](int64_t count) {
      const Int128 n = count;
      return InRange(MakeInterval(length.months * n, length.days * n, length.micros * n), count);
    });
  }
  for (const DatePart part : {kSecond, kMillisecond}) {
    table.AddFallible(part == kSecond ? "to_seconds" : "to_milliseconds",
                      [micros = LengthOf(part).micros](double count) {
                        return InRange(
                            MakeInterval(0, 0, ToInteger(std::nearbyint(count * micros))), count);
                      });
  }
}

Date DateOf(int64_t year, int64_t month, int64_t day) {
  return InRange(MakeDate(year, month, day), year, "-", month, "-", day);
}

// A leap second runs on into the next minute.
Time TimeOf(int64_t hour, int64_t minute, double second) {
  std::optional<Time> time;
  if (hour >= 0 && hour <= 24 && minute >= 0 && minute < 60 && second >= 0 && second < 61) {
    const auto whole = static_cast<int64_t>(second);
    time = Time{hour * kMicrosPerHour + minute * kMicrosPerMinute + whole * kMicrosPerSecond +
                std::llround((second - whole) * kMicrosPerSecond)};
    if (time->micros > kMicrosPerDay) time.reset();
  }
  return InRange(time, hour, ":", minute, ":", second);
}

void AddMakers(FunctionTable& table) {
  table.AddFallible("make_date", [](int64_t year, int64_t month, int64_t day) {
    return DateOf(year, month, day);
  });
  table.AddFallible("make_date", [](int64_t days) { return InRange(MakeDate(days), days); });
  table.AddFallible("make_time", [](int64_t hour, int64_t minute, double second) {
    return TimeOf(hour, minute, second);
  });
  table.AddFallible("make_timestamp", [](int64_t year, int64_t month, int64_t day, int64_t hour,
                                         int64_t minute, double second) {
    const Date date = DateOf(year, month, day);
    return InRange(MakeTimestamp(ToMicros({date.days, TimeOf(hour, minute, second).micros})), date);
  });
  for (const int64_t unit : {1, 1000}) {
    table.AddFallible(
        unit == 1 ? "make_timestamp" : "make_timestamp_ms epoch_ms",
        [unit](int64_t count) { return InRange(MakeTimestamp(Int128{count} * unit), count); });
  }
  const auto from_seconds = [](double seconds) {
    return InRange(MakeTimestamp(ToInteger(std::nearbyint(seconds * kMicrosPerSecond))), seconds);
  };
  table.AddFallible("to_timestamp", from_seconds).signature.result = ZonedTimestampType();
}

}  // namespace

void AddDateArithmetic(FunctionTable& table) {
  AddOperators(table);
  AddIntervalMakers(table);
  AddMakers(table);
}

}  // namespace weir::scalar
