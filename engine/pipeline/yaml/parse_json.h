#pragma once

#include <optional>
#include <string_view>

#include "engine/pipeline/model/param.h"

namespace weir::pipeline {

// Reads a JSON object many times faster than a YAML parser does, with NaN and Infinity as Python
// writes them. Gives nothing for any other text, and leaves the explaining to that parser.
std::optional<Param> ParseJson(std::string_view text, bool with_lines);

}  // namespace weir::pipeline
