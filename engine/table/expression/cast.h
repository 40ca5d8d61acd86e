#pragma once

#include "engine/table/expression/vector.h"

namespace weir::scalar {

// Fails if no value of one type can be cast to the other.
void CheckCast(const arrow::DataType& from, const arrow::DataType& to);
bool CastMayFail(const arrow::DataType& from, const arrow::DataType& to);

// One of `rows` that cannot be converted is an error, or null if `lenient`.
// REQUIRES: CheckCast() passes.
Data CastVector(const Vector& values, const RowSet& rows, const TypeRef& to, bool lenient = false);

// The two sides of CastVector() that concern text. A text that cannot be read becomes null.
Data FormatVector(const Vector& values, const RowSet& rows);
Data ParseVector(const Vector& texts, const RowSet& rows, const TypeRef& to);

}  // namespace weir::scalar
