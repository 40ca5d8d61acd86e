#pragma once

// Readers convert each column to one of few canonical types, and operators see no others:
//
//   null, boolean, int8 to int64, uint8 to uint64, float32, float64, decimal128, utf8, binary,
//   date32, time64[us], timestamp[us] with no zone or in UTC, month_day_nano_interval,
//   and lists, structs and maps of those.

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"

namespace weir {

using TypeRef = std::shared_ptr<arrow::DataType>;
using SchemaRef = std::shared_ptr<arrow::Schema>;

// As SQL spells it: "BIGINT", "DECIMAL(9,2)", "STRUCT(a VARCHAR)[]". HUGEINT is DECIMAL(38,0).
std::string TypeName(const arrow::DataType& type);

// For operators' parameters. DecodeSchema() throws at damaged bytes.
std::string EncodeSchema(const arrow::Schema& schema);
SchemaRef DecodeSchema(std::string_view bytes);

}  // namespace weir
