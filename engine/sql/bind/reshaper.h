#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

namespace weir {

struct Expression;

struct NamedExpression {
  std::string name;
  std::shared_ptr<const Expression> value;
};

// Makes new columns from those of a schema, which its expressions refer to by position.
using Reshaper = std::function<absl::StatusOr<std::vector<NamedExpression>>(const arrow::Schema&)>;

}  // namespace weir
