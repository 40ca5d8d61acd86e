#include "engine/table/expression/time_text.h"

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "engine/table/expression/number_text.h"

namespace weir::scalar {
namespace {

std::optional<Date> TakeDate(Scanner& in) {
  const bool negative = in.Take('-');
  std::optional<int64_t> year = in.TakeNumber(1, 9);
  if (!year) return !negative && in.Take("epoch") ? std::optional(Date{0}) : std::nullopt;
  const char separator = in.Peek();
  if (!Text("-/\\ ").contains(separator) || !in.Take(separator)) return std::nullopt;
  const std::optional<int64_t> month = in.TakeNumber(1, 2);
  if (!month || !in.Take(separator)) return std::nullopt;
  const std::optional<int64_t> day = in.TakeNumber(1, 2);
  if (!day) return std::nullopt;
  if (in.Take(" (BC)")) {
    if (negative || *year == 0) return std::nullopt;
    year = 1 - *year;
  }
  return MakeDate(negative ? -*year : *year, *month, *day);
}

// What follows the hours and their colon.
std::optional<int64_t> TakeMinutesAndSeconds(Scanner& in) {
  const std::optional<int64_t> minutes = in.TakeNumber(1, 2);
  if (!minutes || *minutes >= 60) return std::nullopt;
  if (!in.Take(':')) return *minutes * kMicrosPerMinute;
  const std::optional<int64_t> seconds = in.TakeNumber(1, 2);
  if (!seconds || *seconds >= 60) return std::nullopt;
  return *minutes * kMicrosPerMinute + *seconds * kMicrosPerSecond +
         (in.Take('.') ? in.TakeFraction().value_or(0) : 0);
}

struct Written {
  Moment moment{};
  int64_t offset = 0;
};

// Reads to the end of the text.
bool TakeTimeAndZone(Scanner& in, Written& written) {
  const std::optional<int64_t> hours = in.TakeNumber(1, 2);
  if (!hours || !in.Take(':')) return false;
  const std::optional<int64_t> rest = TakeMinutesAndSeconds(in);
  if (!rest) return false;
  written.moment.micros = *hours * kMicrosPerHour + *rest;
  in.SkipSpaces();
  if (!in.done() && !in.Take('Z') && !in.Take("UTC") && !in.Take("GMT")) {
    const std::optional<int64_t> offset = in.TakeOffset();
    if (!offset) return false;
    written.offset = *offset;
  }
  in.SkipSpaces();
  return in.done() && written.moment.micros <= kMicrosPerDay;
}

std::optional<Written> ParseWritten(Text text) {
  Scanner in(absl::StripAsciiWhitespace(text));
  const std::optional<Date> date = TakeDate(in);
  if (!date) return std::nullopt;
  Written written{.moment = ToMoment(*date)};
  if (in.done()) return written;
  if (!in.Take('T') && !in.Take(' ')) return std::nullopt;
  in.SkipSpaces();
  return TakeTimeAndZone(in, written) ? std::optional(written) : std::nullopt;
}

struct IntervalSum {
  Int128 months = 0;
  Int128 days = 0;
  Int128 micros = 0;
};

// Adds "1.5 days" or "-04:05:06".
bool TakeIntervalTerm(Scanner& in, IntervalSum& sum) {
  constexpr int64_t kMillion = 1'000'000;
  const int sign = in.Take('-') ? -1 : 1;
  const std::optional<int64_t> whole = in.TakeNumber(1, 18);
  if (!whole) return false;
  if (in.Take(':')) {
    const std::optional<int64_t> rest = TakeMinutesAndSeconds(in);
    if (rest) sum.micros += sign * (Int128{*whole} * kMicrosPerHour + *rest);
    return rest.has_value();
  }
  const Int128 millionths =
      sign * (Int128{*whole} * kMillion + (in.Take('.') ? in.TakeFraction().value_or(0) : 0));
  in.SkipSpaces();
  const std::optional<DatePart> unit = ParseDatePart(in.TakeLetters());
  if (!unit || *unit > DatePart::kMicrosecond) return false;
  const Length length = LengthOf(*unit);
  sum.months += millionths * length.months / kMillion;
  if (length.months < 12) {
    sum.days += millionths * length.months % kMillion * kDaysPerMonth / kMillion;
  }
  sum.days += millionths * length.days / kMillion;
  sum.micros += millionths * length.days % kMillion * (kMicrosPerDay / kMillion);
  sum.micros += millionths * length.micros / kMillion;
  return true;
}

void AppendTwoDigits(TextWriter& out, char before, int value) {
  out.Append(before);
  AppendInteger(out, value, 2);
}

template <class Value, class Append>
std::string ToText(Value value, Append append) {
  TextWriter out;
  append(out, value);
  return std::string(out.view());
}

}  // namespace

bool Scanner::Take(char c) {
  if (done() || rest_[0] != c) return false;
  rest_.remove_prefix(1);
  return true;
}

bool Scanner::Take(Text word) {
  if (rest_.size() < word.size() || !absl::StartsWithIgnoreCase(rest_, word)) return false;
  rest_.remove_prefix(word.size());
  return true;
}

Text Scanner::TakeLetters() {
  const char* const begin = rest_.data();
  while (absl::ascii_isalpha(Peek())) rest_.remove_prefix(1);
  return {begin, rest_.data()};
}

void Scanner::SkipSpaces() {
  while (absl::ascii_isspace(Peek())) rest_.remove_prefix(1);
}

std::optional<int64_t> Scanner::TakeNumber(int least_digits, int most_digits) {
  const int limit = std::min<size_t>(most_digits, rest_.size());
  int64_t value = 0;
  int size = 0;
  for (; size < limit && absl::ascii_isdigit(rest_[size]); ++size) {
    value = value * 10 + (rest_[size] - '0');
  }
  if (size < least_digits) return std::nullopt;
  rest_.remove_prefix(size);
  return value;
}

std::optional<int64_t> Scanner::TakeFraction() {
  const size_t before = rest_.size();
  const std::optional<int64_t> digits = TakeNumber(1, 6);
  if (!digits) return std::nullopt;
  const int64_t millionths = *digits * kPowersOfTen[6 - (before - rest_.size())];
  while (absl::ascii_isdigit(Peek())) rest_.remove_prefix(1);
  return millionths;
}

std::optional<int64_t> Scanner::TakeOffset() {
  Scanner in = *this;
  const bool behind = in.Take('-');
  if (!behind && !in.Take('+')) return std::nullopt;
  const std::optional<int64_t> hours = in.TakeNumber(2, 2);
  if (!hours) return std::nullopt;
  int64_t micros = *hours * kMicrosPerHour;
  for (const int64_t unit : {kMicrosPerMinute, kMicrosPerSecond}) {
    const bool colon = in.Take(':');
    const std::optional<int64_t> count = in.TakeNumber(2, 2);
    if (count ? *count >= 60 : colon) return std::nullopt;
    micros += count.value_or(0) * unit;
  }
  *this = in;
  return behind ? -micros : micros;
}

std::optional<Date> ParseDate(Text text) {
  const std::optional<Written> written = ParseWritten(text);
  return written ? MakeDate(written->moment.days) : std::nullopt;
}

std::optional<Time> ParseTime(Text text) {
  Scanner in(absl::StripAsciiWhitespace(text));
  if (Written time; TakeTimeAndZone(in, time)) return Time{time.moment.micros};
  const std::optional<Written> written = ParseWritten(text);
  if (!written) return std::nullopt;
  return Time{written->moment.micros % kMicrosPerDay};
}

std::optional<Timestamp> ParseTimestamp(Text text) {
  const std::optional<Written> written = ParseWritten(text);
  return written ? MakeTimestamp(ToMicros(written->moment) - written->offset) : std::nullopt;
}

std::optional<Interval> ParseInterval(Text text) {
  Scanner in(absl::StripAsciiWhitespace(text));
  in.Take('@');
  in.SkipSpaces();
  IntervalSum sum;
  do {
    if (!TakeIntervalTerm(in, sum)) return std::nullopt;
    in.SkipSpaces();
    if (in.Take("ago")) {
      return in.done() ? MakeInterval(-sum.months, -sum.days, -sum.micros) : std::nullopt;
    }
  } while (!in.done());
  return MakeInterval(sum.months, sum.days, sum.micros);
}

void AppendDate(TextWriter& out, int64_t days) {
  const Civil date = ToCivil(days);
  AppendInteger(out, date.year > 0 ? date.year : 1 - date.year, 4);
  AppendTwoDigits(out, '-', date.month);
  AppendTwoDigits(out, '-', date.day);
  if (date.year <= 0) out.Append(" (BC)");
}

void AppendTime(TextWriter& out, int64_t micros) {
  if (micros < 0) out.Append('-');
  micros = std::abs(micros);
  AppendInteger(out, micros / kMicrosPerHour, 2);
  AppendTwoDigits(out, ':', micros / kMicrosPerMinute % 60);
  AppendTwoDigits(out, ':', micros / kMicrosPerSecond % 60);
  if (micros % kMicrosPerSecond == 0) return;
  out.Append('.');
  AppendInteger(out, micros % kMicrosPerSecond, 6);
  while (out.view().back() == '0') out.Truncate(out.size() - 1);
}

void AppendTimestamp(TextWriter& out, Timestamp timestamp) {
  const Moment moment = ToMoment(timestamp);
  AppendDate(out, moment.days);
  out.Append(' ');
  AppendTime(out, moment.micros);
}

void AppendInterval(TextWriter& out, Interval interval) {
  const int32_t start = out.size();
  const auto append = [&](int64_t count, Text unit) {
    if (count == 0) return;
    if (out.size() > start) out.Append(' ');
    AppendInteger(out, count);
    out.Append(unit);
    if (count != 1 && count != -1) out.Append('s');
  };
  append(interval.months / 12, " year");
  append(interval.months % 12, " month");
  append(interval.days, " day");
  if (out.size() > start) {
    if (MicrosOf(interval) == 0) return;
    out.Append(' ');
  }
  AppendTime(out, MicrosOf(interval));
}

std::string Describe(Date date) { return ToText(date.days, AppendDate); }
std::string Describe(Timestamp timestamp) { return ToText(timestamp, AppendTimestamp); }
std::string Describe(Interval interval) { return ToText(interval, AppendInterval); }

}  // namespace weir::scalar
