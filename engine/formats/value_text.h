#pragma once

// Values of canonical types as text, which the readers of text formats turn back into them.

#include <cstdint>
#include <string>
#include <string_view>

#include "arrow/type_fwd.h"

namespace weir {

// REQUIRES: `column` holds strings or binary values.
std::string_view StringAt(const arrow::ArrayData& column, int64_t row);

// A list, a struct or a map becomes JSON. REQUIRES: the value is not null.
void AppendText(const arrow::ArrayData& column, int64_t row, std::string& out);

// With \xFF for a byte that is not plain ASCII.
void AppendBinary(std::string_view bytes, std::string& out);

void AppendJson(const arrow::ArrayData& column, int64_t row, std::string& out);
void AppendJsonString(std::string_view text, std::string& out);

}  // namespace weir
