#pragma once

// How the types of C++ records correspond to those of tables.

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "engine/formats/types.h"
#include "serde/descriptor.h"

namespace weir::sql {

// Fails, naming the field, if some part has no counterpart.
absl::StatusOr<SchemaRef> SchemaOfRecords(const serde::TypeDescriptor& type);

// Whether the record's fields are the columns. Otherwise it is the only column itself.
inline bool FieldsAreColumns(const serde::TypeDescriptor& type) {
  return type.kind == serde::Kind::kStruct || type.kind == serde::Kind::kTuple;
}

// How a point in time is stored.
struct TimeScale {
  bool is_days() const { return numerator == 86400 && denominator == 1; }

  // The stored integer counts numerator / denominator seconds.
  int64_t numerator = 1;
  int64_t denominator = 1;
  serde::Kind integer = serde::Kind::kInt64;
  bool has_fraction = false;  // As in an absl::Time, quarters of a nanosecond follow.
};
inline constexpr int64_t kMicrosPerSecond = 1'000'000;
inline constexpr int64_t kQuarterNanosPerMicro = 4000;

// Nothing unless `type` is an absl::Time, or a time of the system's clock in whole units.
std::optional<TimeScale> TimeScaleOf(const serde::TypeDescriptor& type);

// value * numerator / denominator, rounded down. Nothing if that does not fit.
std::optional<int64_t> Rescale(int64_t value, __int128 numerator, __int128 denominator);

}  // namespace weir::sql
