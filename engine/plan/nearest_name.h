#pragma once

#include <string_view>
#include <vector>

namespace weir {

// The candidate that `name` is likeliest a misspelling of, in any case. Empty if none is near.
std::string_view NearestName(std::string_view name,
                             const std::vector<std::string_view>& candidates);

}  // namespace weir
