#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <utility>

#include "absl/time/time.h"

namespace weir::serde {

// Specialise this, beside a type, to store it as some other encodable type:
//
//   template <>
//   struct weir::serde::CustomCodec<Url> {
//     using Encoded = std::string;
//     static Encoded Encode(const Url& url);
//     static Url Decode(Encoded text);  // Or absl::StatusOr<Url>. Must own all of its memory.
//   };
//
// As a key, the type orders as its Encoded does. An optional `static size_t HeapBytes(const T&)`
// spares an Encode() whenever a record's memory is counted.
template <class T>
struct CustomCodec {};

// The library's own codecs have a Label(). They need no registration, and a reader insists on the
// writer's label, so that milliseconds are never taken for seconds.

template <class Rep, class Period>
struct CustomCodec<std::chrono::duration<Rep, Period>> {
  using Duration = std::chrono::duration<Rep, Period>;
  using Encoded = Rep;
  static std::string Label() {
    return "duration of " + std::to_string(Period::num) + "/" + std::to_string(Period::den) + " s";
  }
  static Encoded Encode(Duration duration) { return duration.count(); }
  static Duration Decode(Encoded count) { return Duration(count); }
};

template <class Clock, class Duration>
struct CustomCodec<std::chrono::time_point<Clock, Duration>> {
  using TimePoint = std::chrono::time_point<Clock, Duration>;
  using Encoded = Duration;
  static std::string Label() {
    return std::is_same_v<Clock, std::chrono::system_clock> ? "Unix time" : "time point";
  }
  static Encoded Encode(TimePoint time) { return time.time_since_epoch(); }
  static TimePoint Decode(Encoded since_epoch) { return TimePoint(since_epoch); }
};

template <>
struct CustomCodec<absl::Duration> {
  // Whole seconds, rounded down, and quarters of a nanosecond.
  using Encoded = std::pair<int64_t, int64_t>;
  static std::string Label() { return "absl::Duration"; }
  static Encoded Encode(absl::Duration duration);
  static absl::Duration Decode(Encoded parts);
};

template <>
struct CustomCodec<absl::Time> {
  using Encoded = absl::Duration;
  static std::string Label() { return "Unix time"; }
  static Encoded Encode(absl::Time time) { return time - absl::UnixEpoch(); }
  static absl::Time Decode(Encoded since_epoch) { return absl::UnixEpoch() + since_epoch; }
};

}  // namespace weir::serde
