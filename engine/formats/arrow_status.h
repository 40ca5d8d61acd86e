#pragma once

// Lets WEIR_RETURN_IF_ERROR and WEIR_ASSIGN_OR_RETURN take Arrow's results: FromArrow(call()).

#include <utility>

#include "absl/status/statusor.h"
#include "arrow/result.h"
#include "arrow/status.h"
#include "serde/status.h"  // IWYU pragma: export

namespace weir {

inline absl::Status FromArrow(const arrow::Status& status) {
  if (status.ok()) return absl::OkStatus();
  if (status.IsOutOfMemory()) return absl::ResourceExhaustedError(status.message());
  if (status.IsNotImplemented()) return absl::UnimplementedError(status.message());
  if (status.IsIOError()) return absl::UnavailableError(status.message());
  return absl::FailedPreconditionError(status.message());
}

template <typename T>
absl::StatusOr<T> FromArrow(arrow::Result<T> result) {
  if (!result.ok()) return FromArrow(result.status());
  return std::move(result).MoveValueUnsafe();
}

}  // namespace weir
