#pragma once

// The Gregorian calendar, carried back before its start, in UTC. Year 0 is 1 BC.

#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>

#include "engine/table/expression/values.h"

namespace weir::scalar {

inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kMicrosPerMinute = 60 * kMicrosPerSecond;
inline constexpr int64_t kMicrosPerHour = 60 * kMicrosPerMinute;
inline constexpr int64_t kMicrosPerDay = 24 * kMicrosPerHour;
inline constexpr int64_t kDaysPerMonth = 30;  // Where an interval's months must count as days.

// REQUIRES: `divisor` is positive.
inline int64_t FloorDivide(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0);
}
inline int64_t FloorModulo(int64_t value, int64_t divisor) {
  return value % divisor + (value % divisor < 0 ? divisor : 0);
}

struct Civil {
  int64_t year;
  int month;
  int day;
};

// The calendar repeats every 400 years, and std::chrono has only 16 bits for a year.
inline constexpr int64_t kDaysPerCycle = 146'097;

inline Civil ToCivil(int64_t days) {
  const std::chrono::year_month_day date{
      std::chrono::sys_days(std::chrono::days(days % kDaysPerCycle))};
  return {static_cast<int>(date.year()) + days / kDaysPerCycle * 400,
          static_cast<int>(static_cast<unsigned>(date.month())),
          static_cast<int>(static_cast<unsigned>(date.day()))};
}

inline int64_t ToDays(Civil civil) {
  const std::chrono::sys_days date = std::chrono::year(civil.year % 400) / civil.month / civil.day;
  return date.time_since_epoch().count() + civil.year / 400 * kDaysPerCycle;
}

// A day and a time of it, which covers both dates and timestamps.
struct Moment {
  int64_t days;
  int64_t micros;
};
inline Moment ToMoment(Date date) { return {date.days, 0}; }
inline Moment ToMoment(Time time) { return {0, time.micros}; }
inline Moment ToMoment(Timestamp timestamp) {
  return {FloorDivide(timestamp.micros, kMicrosPerDay),
          FloorModulo(timestamp.micros, kMicrosPerDay)};
}
inline Int128 ToMicros(Moment moment) {
  return Int128{moment.days} * kMicrosPerDay + moment.micros;
}

int DaysInMonth(int64_t year, int month);
inline int DayOfWeek(int64_t days) { return FloorModulo(days + 4, 7); }  // Sunday is 0.
inline int IsoDayOfWeek(int64_t days) { return FloorModulo(days + 3, 7) + 1; }
int DayOfYear(int64_t days);

struct IsoWeek {
  int64_t year;
  int week;
};
IsoWeek ToIsoWeek(int64_t days);
// The Monday of the first week.
int64_t IsoYearStart(int64_t year);

Text MonthName(int month);
Text DayName(int day_of_week);

// DuckDB keeps the greatest value of a type, and its negative, for infinity.
template <class T>
bool IsFinite(Int128 value) {
  return value < std::numeric_limits<T>::max() && value > -std::numeric_limits<T>::max();
}

// These give nothing if there is no such day, or the result is out of its type's range.
std::optional<Date> MakeDate(int64_t year, int64_t month, int64_t day);
inline std::optional<Date> MakeDate(Int128 days) {
  if (!IsFinite<int32_t>(days)) return std::nullopt;
  return Date{static_cast<int32_t>(days)};
}
inline std::optional<Timestamp> MakeTimestamp(Int128 micros) {
  if (!IsFinite<int64_t>(micros)) return std::nullopt;
  return Timestamp{static_cast<int64_t>(micros)};
}
std::optional<Interval> MakeInterval(Int128 months, Int128 days, Int128 micros);

inline int64_t MicrosOf(Interval interval) { return interval.nanos / 1000; }
// By which intervals are compared.
inline Int128 TotalNanos(Interval interval) {
  return Int128{interval.months * kDaysPerMonth + interval.days} * kMicrosPerDay * 1000 +
         interval.nanos;
}

enum class DatePart : uint8_t {
  kMillennium,
  kCentury,
  kDecade,
  kYear,
  kQuarter,
  kMonth,
  kWeek,
  kDay,
  kHour,
  kMinute,
  kSecond,
  kMillisecond,
  kMicrosecond,
  // The rest are not lengths of time.
  kDayOfWeek,
  kIsoDayOfWeek,
  kDayOfYear,
  kIsoYear,
  kYearWeek,
  kEra,
  kEpoch,
};
// Takes plurals and short forms, in any case.
std::optional<DatePart> ParseDatePart(Text name);
// The function that extracts it.
Text NameOf(DatePart part);

// One of these is not zero, if the part is a length of time.
struct Length {
  int64_t months = 0;
  int64_t days = 0;
  int64_t micros = 0;
};
Length LengthOf(DatePart part);

}  // namespace weir::scalar
