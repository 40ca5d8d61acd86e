#pragma once

// Brings the columns of many files to one schema with canonical types.

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/format.h"

namespace weir {

// A type with no canonical form becomes binary, and Conform() refuses its values.
TypeRef CanonicalType(const TypeRef& type);
// Null unless one canonical type can hold both.
TypeRef MergeTypes(const TypeRef& a, const TypeRef& b);
// Fails where a value would change, unless that only drops nanoseconds and `may_truncate` is set.
absl::StatusOr<std::shared_ptr<arrow::ArrayData>> Conform(std::shared_ptr<arrow::ArrayData> column,
                                                          const TypeRef& type, bool may_truncate);

// Adds _1, _2 ... to names that repeat in any letter case.
std::vector<std::string> UniqueNames(std::vector<std::string> names);
SchemaRef WithUniqueNames(const arrow::Schema& schema);
// In any letter case, unless there is an exact match. Negative if there is none.
int FindColumn(const arrow::Schema& schema, const std::string& name);

// False only if no value from `least` to `most` passes. Floats may include NaN besides.
bool MayPass(const ScanHint& hint, const std::shared_ptr<arrow::Scalar>& least,
             const std::shared_ptr<arrow::Scalar>& most);

}  // namespace weir
