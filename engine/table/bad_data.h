#pragma once

#include <stdexcept>
#include <string_view>

#include "absl/status/status.h"
#include "serde/status.h"

namespace weir {

// Thrown out of a loop over rows, for values that would fail every attempt alike.
class BadData : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Turns it into an error that the job does not retry.
template <typename Body>
absl::Status CatchBadData(std::string_view label, Body body) {
  try {
    return body();
  } catch (const BadData& error) {
    return Annotate(absl::OutOfRangeError(error.what()), label);
  }
}

}  // namespace weir
