#pragma once

#include <string_view>

namespace weir {

// The packages take their version from this line.
inline constexpr std::string_view kVersion = "0.1.0";

}  // namespace weir
