#pragma once

#include <string>
#include <string_view>

#include "absl/types/span.h"

namespace weir::pipeline {

// XXH3-128, as 32 hex digits. It tells versions of data apart, but does not resist forgery.
using Digest = std::string;

Digest DigestOf(std::string_view bytes);
// Where one text ends and the next begins counts too.
Digest DigestOfAll(absl::Span<const std::string> texts);

// 16 hex digits.
std::string RandomId();

}  // namespace weir::pipeline
