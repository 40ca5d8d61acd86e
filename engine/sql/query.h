#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/sql/bind/definition.h"

namespace weir {
class Context;
}  // namespace weir

namespace weir::sql {

// The types of a text file's columns are a guess until the whole file has been read.
enum class Types : uint8_t { kMayBeGuessed, kCertain };

// Plans `table`, and passes the plan to `action`. If that fails because a guess was wrong, surveys
// the files and does both again.
absl::Status WithPlan(Context& context, const Definition& table, Types types,
                      absl::FunctionRef<absl::Status(const TableNode&)> action);

// The same rows, with names that a file can hold: the second `a` is `a_1`.
TableNode WithUniqueNames(TableNode table);

}  // namespace weir::sql
