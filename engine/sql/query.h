#pragma once

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/sql/bind/definition.h"

namespace weir {
class Context;
}  // namespace weir

namespace weir::sql {

struct Typing {
  // Otherwise the types of a text file's columns are a guess from a sample.
  bool certain = false;
  // Then they are also certain if a LIMIT could end a scan before it has checked the guess.
  bool is_written = false;
  // Otherwise a column that can only be NULL is an INTEGER, as files and people want some type.
  bool keeps_null_type = false;
};

// Plans `table`, and passes the plan to `action`. If either fails in a way that a wrong guess
// could cause, surveys
// the files and does both again.
absl::Status WithPlan(Context& context, const Definition& table, Typing typing,
                      absl::FunctionRef<absl::Status(const TableNode&)> action);

}  // namespace weir::sql
