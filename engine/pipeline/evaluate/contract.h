#pragma once

#include <string>

#include "arrow/type_fwd.h"
#include "engine/pipeline/model/description.h"
#include "engine/sql/table.h"

namespace weir::pipeline {

SchemaRef SchemaOf(const Contract& contract);
// Whether the contract would change nothing.
bool Meets(const arrow::Schema& schema, const Contract& contract);

// The table with the contract's columns, in its order. If that cannot be, planning it fails with
// each missing, extra and mistyped column. `port` is for errors.
Table Apply(const Contract& contract, const Table& table, const std::string& port);

}  // namespace weir::pipeline
