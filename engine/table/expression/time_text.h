#pragma once

// Dates, times and intervals to and from text, as CAST spells them.

#include <optional>
#include <string>

#include "engine/table/expression/calendar.h"
#include "engine/table/expression/per_value.h"

namespace weir::scalar {

// Takes pieces from the front of a text. What is not there is not taken.
class Scanner {
 public:
  explicit Scanner(Text text) : rest_(text) {}

  bool done() const { return rest_.empty(); }
  char Peek() const { return done() ? '\0' : rest_[0]; }
  bool Take(char c);
  bool Take(Text word);  // In any case.
  Text TakeLetters();
  void SkipSpaces();
  std::optional<int64_t> TakeNumber(int least_digits, int most_digits);
  // The digits after a point, as millionths.
  std::optional<int64_t> TakeFraction();
  // +05, -0530 or +05:30, as microseconds ahead of UTC.
  std::optional<int64_t> TakeOffset();

 private:
  Text rest_;
};

// These two take the part that they need of a timestamp too, and ignore its offset.
std::optional<Date> ParseDate(Text text);
std::optional<Time> ParseTime(Text text);
// In UTC, if it has an offset.
std::optional<Timestamp> ParseTimestamp(Text text);
std::optional<Interval> ParseInterval(Text text);

void AppendDate(TextWriter& out, int64_t days);
void AppendTime(TextWriter& out, int64_t micros);
void AppendTimestamp(TextWriter& out, Timestamp timestamp);
void AppendInterval(TextWriter& out, Interval interval);

// For messages.
std::string Describe(Date date);
std::string Describe(Timestamp timestamp);
std::string Describe(Interval interval);

}  // namespace weir::scalar
