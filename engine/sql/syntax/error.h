#pragma once

// Inside engine/sql a fault in a query travels as an exception. Catch() turns it into a Status.

#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace weir::sql {

// Bytes of a script's text.
struct Span {
  size_t begin = 0;
  size_t end = 0;
};

struct QueryError : std::runtime_error {
  QueryError(Span span, absl::Status status)
      : std::runtime_error(std::string(status.message())), span(span), status(std::move(status)) {}

  Span span;  // Empty at 0 if the message needs no place.
  absl::Status status;
};

[[noreturn]] void Fail(Span span, std::string_view message);
// `what` is "ROLLUP", say.
[[noreturn]] void Unsupported(Span span, std::string_view what, std::string_view advice = "");

// For the refusal of a function, a cast or the like, which other types might avoid.
[[noreturn]] void FailOverTypes(Span span, absl::Status error);
bool IsAboutTypes(const absl::Status& error);

template <typename T>
T OrFail(Span span, absl::StatusOr<T> result) {
  if (!result.ok()) FailOverTypes(span, std::move(result).status());
  return *std::move(result);
}

// Runs `body`. An error shows its line of `text`, with carets under the place.
absl::Status Catch(std::string_view text, absl::FunctionRef<void()> body);

// "; did you mean X?", or nothing if no candidate is near.
std::string DidYouMean(std::string_view name, const std::vector<std::string_view>& candidates);

}  // namespace weir::sql
