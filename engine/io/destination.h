#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/io/manifest.h"

// What an output on a local file system may replace, and how it replaces it.
namespace weir {

// The absolute path that `destination` leads to, without symbolic links or a trailing slash.
absl::StatusOr<std::filesystem::path> ResolveDestination(std::string_view destination);

// Succeeds if `destination` is missing, or is a folder that holds none of the `inputs` patterns'
// files and nothing but what its own manifest lists. Changes nothing.
absl::Status CheckReplaceable(const std::filesystem::path& destination,
                              absl::Span<const std::string> inputs);

// The same for an output that is one file, which may replace any regular file but an input.
absl::Status CheckFileReplaceable(const std::filesystem::path& destination,
                                  absl::Span<const std::string> inputs);

// Empty if the folder has none.
absl::StatusOr<Manifest> ReadManifest(const std::filesystem::path& folder);

// Moves the folder `result` to `destination`, and what was there to `result` or `aside`. Where the
// file system cannot exchange two names, `destination` is missing between two renames.
absl::Status SwapIn(const std::filesystem::path& result, const std::filesystem::path& destination,
                    const std::filesystem::path& aside);

}  // namespace weir
