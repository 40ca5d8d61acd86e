#pragma once

// The user's own programs, as `weir submit --kubernetes` runs them. No shell is involved, and
// their errors go to standard error.

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/io/file.h"

namespace weir::cli {

inline constexpr int kNoInput = -1;

// Runs a program from PATH to its end, with these descriptors.
absl::Status RunTool(std::vector<std::string> command, int input, int output);

absl::StatusOr<std::string> OutputOf(std::vector<std::string> command);

// A tar archive, with no name on disk, of `files` without their folders, and of all in `folder`
// but hidden files, secrets and Python environments. `folder` may be empty. Prints what it holds.
absl::StatusOr<File> Pack(const std::vector<std::string>& files, const std::string& folder);

}  // namespace weir::cli
