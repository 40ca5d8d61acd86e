#pragma once

// Hive-style folders, such as year=2024/city=Oslo/.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "arrow/type_fwd.h"

namespace weir {

// Appends "NAME=VALUE/".
void AppendPartitionFolder(std::string_view name, const arrow::ArrayData& column, int64_t row,
                           std::string& out);

// The name and the value, or nothing for null, of each such folder above the file.
std::vector<std::pair<std::string, std::optional<std::string>>> PartitionsOf(std::string_view path);

}  // namespace weir
