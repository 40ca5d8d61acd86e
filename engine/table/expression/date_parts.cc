// Taking dates, times and intervals apart: extracting, truncating and counting their parts.

#include "engine/table/expression/calendar.h"
#include "engine/table/expression/function_table.h"
#include "engine/table/expression/time_text.h"

namespace weir::scalar {
namespace {

using enum DatePart;

// Year 1 starts the first period, and there is no period 0.
int64_t Period(Moment at, int years) {
  const int64_t year = ToCivil(at.days).year;
  return year > 0 ? (year - 1) / years + 1 : year / years - 1;
}

struct Part {
  Text names;
  int64_t (*of_moment)(Moment);
  int64_t (*of_interval)(Interval) = nullptr;
  bool of_time = false;
};

constexpr Part kParts[] = {
    {"millennium", [](Moment at) { return Period(at, 1000); },
     [](Interval span) -> int64_t { return span.months / 12'000; }},
    {"century", [](Moment at) { return Period(at, 100); },
     [](Interval span) -> int64_t { return span.months / 1200; }},
    {"decade", [](Moment at) { return ToCivil(at.days).year / 10; },
     [](Interval span) -> int64_t { return span.months / 120; }},
    {"year", [](Moment at) { return ToCivil(at.days).year; },
     [](Interval span) -> int64_t { return span.months / 12; }},
    {"quarter", [](Moment at) -> int64_t { return (ToCivil(at.days).month + 2) / 3; },
     [](Interval span) -> int64_t { return span.months % 12 / 3 + 1; }},
    {"month", [](Moment at) -> int64_t { return ToCivil(at.days).month; },
     [](Interval span) -> int64_t { return span.months % 12; }},
    {"day dayofmonth", [](Moment at) -> int64_t { return ToCivil(at.days).day; },
     [](Interval span) -> int64_t { return span.days; }},
    {"hour", [](Moment at) { return at.micros / kMicrosPerHour; },
     [](Interval span) { return MicrosOf(span) / kMicrosPerHour; }, true},
    {"minute", [](Moment at) { return at.micros / kMicrosPerMinute % 60; },
     [](Interval span) { return MicrosOf(span) / kMicrosPerMinute % 60; }, true},
    {"second", [](Moment at) { return at.micros / kMicrosPerSecond % 60; },
     [](Interval span) { return MicrosOf(span) / kMicrosPerSecond % 60; }, true},
    {"millisecond", [](Moment at) { return at.micros % kMicrosPerMinute / 1000; },
     [](Interval span) { return MicrosOf(span) % kMicrosPerMinute / 1000; }, true},
    {"microsecond", [](Moment at) { return at.micros % kMicrosPerMinute; },
     [](Interval span) { return MicrosOf(span) % kMicrosPerMinute; }, true},
    {"week weekofyear", [](Moment at) -> int64_t { return ToIsoWeek(at.days).week; }},
    {"isoyear", [](Moment at) { return ToIsoWeek(at.days).year; }},
    {"yearweek",
     [](Moment at) {
       const IsoWeek iso = ToIsoWeek(at.days);
       return iso.year * 100 + (iso.year > 0 ? iso.week : -iso.week);
     }},
    {"dayofweek weekday", [](Moment at) -> int64_t { return DayOfWeek(at.days); }},
    {"isodow", [](Moment at) -> int64_t { return IsoDayOfWeek(at.days); }},
    {"dayofyear", [](Moment at) -> int64_t { return DayOfYear(at.days); }},
    {"era", [](Moment at) -> int64_t { return ToCivil(at.days).year > 0; }},
};

template <class T, class Result>
Overload& AddOn(FunctionTable& table, Text names, Result (*function)(Moment)) {
  return table.Add(names, [function](T value) { return function(ToMoment(value)); });
}

// The timestamp comes first, so that a string is read as one and keeps its time.
template <class Result>
void AddOnDates(FunctionTable& table, Text names, Result (*function)(Moment)) {
  AddOn<Timestamp>(table, names, function);
  AddOn<Date>(table, names, function);
}

DatePart PartNamed(std::optional<Text> name) {
  if (!name) Fail("the part of a date must be a constant string, such as 'month'");
  const std::optional<DatePart> part = ParseDatePart(*name);
  if (!part) {
    Fail(Quote(*name), " is not a part of a date; try year, quarter, month, week, day, hour, ",
         "minute, second, millisecond, microsecond, dow, doy or epoch");
  }
  return *part;
}

// As a length of time: a day of the week counts as a day, and so on.
DatePart UnitNamed(std::optional<Text> name) {
  const DatePart part = PartNamed(name);
  if (part == kEra) Fail("an era is not a length of time");
  if (part == kDayOfWeek || part == kIsoDayOfWeek || part == kDayOfYear) return kDay;
  return part == kYearWeek ? kWeek : part == kEpoch ? kSecond : part;
}

void CheckUnit(Arguments arguments) { UnitNamed(ConstantText(*arguments[0])); }
DatePart UnitOf(const Frame& frame) { return UnitNamed(Reader<Text>(frame.arguments[0])[0]); }

// Since the start of year 0.
int64_t MonthNumber(int64_t days) {
  const Civil date = ToCivil(days);
  return date.year * 12 + date.month - 1;
}

Timestamp Checked(Int128 micros, Timestamp source) {
  const std::optional<Timestamp> result = MakeTimestamp(micros);
  if (!result) Fail("the result for ", Describe(source), " is out of range");
  return *result;
}

Timestamp StartOfDay(int64_t days, Timestamp source) {
  return Checked(ToMicros({days, 0}), source);
}

Timestamp StartOfMonth(int64_t number, Timestamp source) {
  return StartOfDay(
      ToDays({FloorDivide(number, 12), static_cast<int>(FloorModulo(number, 12)) + 1, 1}), source);
}

// Periods of years are counted towards year 0, as DuckDB counts them.
int64_t PeriodNumber(int64_t days, int64_t months) {
  return months >= 12 ? ToCivil(days).year / (months / 12) : FloorDivide(MonthNumber(days), months);
}

Data Truncate(const Frame& frame) {
  const DatePart unit = UnitOf(frame);
  const Length length = LengthOf(unit);
  return MapValues(frame, [=](Text, Timestamp at) {
    if (length.micros > 0) {
      return Checked(Int128{at.micros} - FloorModulo(at.micros, length.micros), at);
    }
    const int64_t days = ToMoment(at).days;
    if (length.months > 0)
      return StartOfMonth(PeriodNumber(days, length.months) * length.months, at);
    if (unit == kIsoYear) return StartOfDay(IsoYearStart(ToIsoWeek(days).year), at);
    return StartOfDay(unit == kWeek ? days - IsoDayOfWeek(days) + 1 : days, at);
  });
}

// How many of the unit's boundaries lie between two moments. Weeks are whole ones.
int64_t Difference(DatePart unit, Length length, Moment from, Moment to) {
  if (length.days > 0) return (to.days - from.days) / length.days;
  if (length.months > 0) {
    return PeriodNumber(to.days, length.months) - PeriodNumber(from.days, length.months);
  }
  if (unit == kIsoYear) return ToIsoWeek(to.days).year - ToIsoWeek(from.days).year;
  const Int128 count = Int128{to.days - from.days} * (kMicrosPerDay / length.micros) +
                       (to.micros / length.micros - from.micros / length.micros);
  if (!FitsInt64(count)) Fail("the difference overflows BIGINT; use a longer unit");
  return count;
}

template <class T>
void AddDifference(FunctionTable& table) {
  Overload& overload = table.Add(
      "date_diff datediff", Signature{{arrow::utf8(), TypeOf<T>(), TypeOf<T>()}, arrow::int64()},
      [](const Frame& frame) {
        const DatePart unit = UnitOf(frame);
        return MapValues(frame, [unit, length = LengthOf(unit)](Text, T from, T to) {
          return Difference(unit, length, ToMoment(from), ToMoment(to));
        });
      });
  overload.check = CheckUnit;
  overload.may_fail = true;
}

// Buckets of months start from 2000-01-01, and the others from the Monday after it.
Timestamp Bucket(Interval width, Timestamp at) {
  constexpr int64_t kFirstMonth = 2000 * 12;
  constexpr int64_t kFirstMicros = 10'959 * kMicrosPerDay;
  const Int128 micros = Int128{width.days} * kMicrosPerDay + MicrosOf(width);
  if (width.months > 0 && micros == 0) {
    const int64_t month = MonthNumber(ToMoment(at).days);
    return StartOfMonth(month - FloorModulo(month - kFirstMonth, width.months), at);
  }
  if (width.months != 0 || micros <= 0) {
    Fail("the width ", Describe(width), " must be positive, and not mix months with other units");
  }
  const Int128 past = (Int128{at.micros} - kFirstMicros) % micros;
  return Checked(at.micros - past - (past < 0 ? micros : 0), at);
}

int64_t CountSinceEpoch(Int128 count) {
  if (!FitsInt64(count)) Fail("the count overflows BIGINT; use a longer unit");
  return count;
}

void AddEpochs(FunctionTable& table) {
  const auto seconds = +[](Moment at) {
    const Int128 micros = ToMicros(at);
    if (!FitsInt64(micros)) return static_cast<double>(at.days) * 86'400;  // Only a date is so far.
    return static_cast<double>(static_cast<int64_t>(micros)) / kMicrosPerSecond;
  };
  AddOnDates(table, "epoch", seconds);
  AddOn<Time>(table, "epoch", seconds);
  table.Add("epoch", [](Interval span) {
    // Here a year has 365.25 days.
    const int64_t years = span.months / 12;
    const int64_t days = years * 365 + span.months % 12 * kDaysPerMonth + span.days;
    return static_cast<double>(days * 86'400 + years * 21'600) +
           static_cast<double>(MicrosOf(span)) / kMicrosPerSecond;
  });
  table.Add("epoch_ms", [](Timestamp at) { return at.micros / 1000; });
  table.Add("epoch_us", [](Timestamp at) { return at.micros; });
  table.AddFallible("epoch_ns",
                    [](Timestamp at) { return CountSinceEpoch(Int128{at.micros} * 1000); });
  table.Add("epoch_ms", [](Time time) { return time.micros / 1000; });
  table.Add("epoch_us", [](Time time) { return time.micros; });
  table.Add("epoch_ms", [](Interval span) -> int64_t { return TotalNanos(span) / 1'000'000; });
  table.AddFallible("epoch_us",
                    [](Interval span) { return CountSinceEpoch(TotalNanos(span) / 1000); });
}

}  // namespace

void AddDateParts(FunctionTable& table) {
  for (const Part& part : kParts) {
    AddOnDates(table, part.names, part.of_moment);
    if (part.of_time) AddOn<Time>(table, part.names, part.of_moment);
    if (const auto function = part.of_interval) {
      table.Add(part.names, [function](Interval span) { return function(span); });
    }
  }
  table.AddRewrite("date_part datepart", "part, value", 2, [](Arguments arguments) {
    return MakeCall(NameOf(PartNamed(ConstantText(*arguments[0]))), {arguments[1]});
  });
  AddEpochs(table);
  AddOnDates(table, "dayname", +[](Moment at) { return DayName(DayOfWeek(at.days)); });
  AddOnDates(table, "monthname", +[](Moment at) { return MonthName(ToCivil(at.days).month); });
  AddOnDates(
      table, "last_day", +[](Moment at) {
        const Civil date = ToCivil(at.days);
        const int64_t last = at.days - date.day + DaysInMonth(date.year, date.month);
        if (!MakeDate(last)) Fail("the result is out of range");
        return Date{static_cast<int32_t>(last)};
      });

  Overload& truncate =
      table.Add("date_trunc datetrunc",
                Signature{{arrow::utf8(), TimestampType()}, TimestampType()}, Truncate);
  truncate.check = CheckUnit;
  truncate.may_fail = true;
  AddDifference<Timestamp>(table);
  AddDifference<Date>(table);
  AddDifference<Time>(table);
  table.AddFallible("time_bucket", [](Interval width, Timestamp at) { return Bucket(width, at); });
  table.AddRewrite("time_bucket", {TypeOf<Interval>(), TypeOf<Date>()}, [](Arguments arguments) {
    return MakeCast(
        MakeCall("time_bucket", {arguments[0], MakeCast(arguments[1], TimestampType())}),
        TypeOf<Date>());
  });
}

}  // namespace weir::scalar
