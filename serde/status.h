#pragma once

#include <string_view>
#include <utility>

#include "absl/base/optimization.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace weir {

// Returns `status` with "context: " before its message. Keeps the code and the payloads.
absl::Status Annotate(const absl::Status& status, std::string_view context);

}  // namespace weir

#define WEIR_RETURN_IF_ERROR(...)                                                        \
  do {                                                                                   \
    if (absl::Status weir_status = (__VA_ARGS__); ABSL_PREDICT_FALSE(!weir_status.ok())) \
      return weir_status;                                                                \
  } while (false)

// Evaluates a StatusOr, and either returns its error or moves its value into `target`.
#define WEIR_ASSIGN_OR_RETURN(target, ...) \
  WEIR_ASSIGN_OR_RETURN_IMPL(WEIR_CONCAT(weir_result_, __LINE__), target, __VA_ARGS__)

#define WEIR_CONCAT_IMPL(a, b) a##b
#define WEIR_CONCAT(a, b) WEIR_CONCAT_IMPL(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define WEIR_ASSIGN_OR_RETURN_IMPL(result, target, ...)                    \
  auto result = (__VA_ARGS__);                                             \
  if (ABSL_PREDICT_FALSE(!result.ok())) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
