#include "engine/table/expression/calendar.h"

#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"

namespace weir::scalar {
namespace {

struct PartInfo {
  Text names;
  Length length;
};

// In the order of DatePart.
constexpr PartInfo kParts[] = {
    {"millennium millennia millenniums millenium mil mils", {.months = 12'000}},
    {"century centuries cent", {.months = 1200}},
    {"decade decades dec decs", {.months = 120}},
    {"year years yr yrs y", {.months = 12}},
    {"quarter quarters", {.months = 3}},
    {"month months mon mons", {.months = 1}},
    {"week weeks w weekofyear", {.days = 7}},
    {"day days d dayofmonth", {.days = 1}},
    {"hour hours hr hrs h", {.micros = kMicrosPerHour}},
    {"minute minutes min mins m", {.micros = kMicrosPerMinute}},
    {"second seconds sec secs s", {.micros = kMicrosPerSecond}},
    {"millisecond milliseconds ms msec msecs msecond mseconds", {.micros = 1000}},
    {"microsecond microseconds us usec usecs usecond useconds", {.micros = 1}},
    {"dayofweek dow weekday", {}},
    {"isodow", {}},
    {"dayofyear doy", {}},
    {"isoyear", {}},
    {"yearweek", {}},
    {"era", {}},
    {"epoch", {}},
};

}  // namespace

int DaysInMonth(int64_t year, int month) {
  return static_cast<unsigned>((std::chrono::year(year % 400) / month / std::chrono::last).day());
}

int DayOfYear(int64_t days) { return days - ToDays({ToCivil(days).year, 1, 1}) + 1; }

IsoWeek ToIsoWeek(int64_t days) {
  const int64_t thursday = days - IsoDayOfWeek(days) + 4;
  return {ToCivil(thursday).year, (DayOfYear(thursday) - 1) / 7 + 1};
}

int64_t IsoYearStart(int64_t year) {
  const int64_t fourth = ToDays({year, 1, 4});
  return fourth - IsoDayOfWeek(fourth) + 1;
}

Text MonthName(int month) {
  static constexpr Text kNames[] = {"January",   "February", "March",    "April",
                                    "May",       "June",     "July",     "August",
                                    "September", "October",  "November", "December"};
  return kNames[month - 1];
}

Text DayName(int day_of_week) {
  static constexpr Text kNames[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                    "Thursday", "Friday", "Saturday"};
  return kNames[day_of_week];
}

std::optional<Date> MakeDate(int64_t year, int64_t month, int64_t day) {
  if (!IsFinite<int32_t>(year) || month < 1 || month > 12) return std::nullopt;
  if (day < 1 || day > DaysInMonth(year, month)) return std::nullopt;
  return MakeDate(ToDays({year, static_cast<int>(month), static_cast<int>(day)}));
}

std::optional<Interval> MakeInterval(Int128 months, Int128 days, Int128 micros) {
  if (months != static_cast<int32_t>(months) || days != static_cast<int32_t>(days) ||
      !FitsInt64(micros) || !FitsInt64(micros * 1000)) {
    return std::nullopt;
  }
  return Interval{static_cast<int32_t>(months), static_cast<int32_t>(days),
                  static_cast<int64_t>(micros * 1000)};
}

std::optional<DatePart> ParseDatePart(Text name) {
  static const auto* const kByName = [] {
    auto* parts = new absl::flat_hash_map<Text, DatePart>;
    for (size_t i = 0; i < std::size(kParts); ++i) {
      for (const Text known : absl::StrSplit(kParts[i].names, ' ')) {
        parts->emplace(known, static_cast<DatePart>(i));
      }
    }
    return parts;
  }();
  const auto found = kByName->find(absl::AsciiStrToLower(name));
  if (found == kByName->end()) return std::nullopt;
  return found->second;
}

Text NameOf(DatePart part) {
  const Text names = kParts[static_cast<int>(part)].names;
  return names.substr(0, names.find(' '));
}

Length LengthOf(DatePart part) { return kParts[static_cast<int>(part)].length; }

}  // namespace weir::scalar
