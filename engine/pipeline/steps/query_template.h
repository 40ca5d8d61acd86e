#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/param.h"

namespace weir::pipeline {

struct FilledQuery {
  std::string text;
  std::string canonical;  // The same with no comments, and single spaces.
  std::string clock;      // A function that it may call for the time, if any.
};

// Makes each ${reference} a literal, or part of the string or quoted name that it stands in. So
// no value can change the structure of the query.
absl::StatusOr<FilledQuery> FillQuery(std::string_view text, const Param& scope);

}  // namespace weir::pipeline
