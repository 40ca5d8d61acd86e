#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace weir {

// "2GiB", "512M", "1.5g", "4096". Every unit is a power of 1024, however it is spelled.
absl::StatusOr<int64_t> ParseByteSize(std::string_view text);
// "512 B", "1.5 GiB": rounded to one decimal place, in a form that ParseByteSize() accepts.
std::string FormatByteSize(int64_t bytes);

}  // namespace weir
