#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

// What an output folder holds, what it may replace, and how it replaces it.
namespace weir {

// The name of part `index` of `count`. The names of one output sort in part order.
std::string PartName(size_t index, size_t count, std::string_view extension);

// The size of each part, by name.
using Manifest = std::map<std::string, int64_t>;

absl::Status WriteManifest(const std::filesystem::path& folder, const Manifest& manifest);

// The absolute path that `destination` leads to, without symbolic links or a trailing slash.
absl::StatusOr<std::filesystem::path> ResolveDestination(std::string_view destination);

// Succeeds if `destination` is missing, or is a folder that holds none of the `inputs` patterns'
// files and nothing but what its own manifest lists. Changes nothing.
absl::Status CheckReplaceable(const std::filesystem::path& destination,
                              absl::Span<const std::string> inputs);

// Moves the folder `result` to `destination`, and what was there to `result` or `aside`. Where the
// file system cannot exchange two names, `destination` is missing between two renames.
absl::Status SwapIn(const std::filesystem::path& result, const std::filesystem::path& destination,
                    const std::filesystem::path& aside);

}  // namespace weir
