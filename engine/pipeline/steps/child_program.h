#pragma once

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "engine/pipeline/steps/command_line.h"

namespace weir::pipeline {

// The absolute path of a program: from `folder` if its name has a slash, and otherwise on PATH.
std::optional<std::string> FindProgram(const std::string& name, const std::string& folder);

absl::Status NoSuchProgram(const std::string& name);

// Runs a program in `folder`, with no standard input and with `output` as its standard output.
// Fails unless it exits with status 0. Ctrl-C or SIGTERM ends it.
absl::Status RunProgram(const Invocation& invocation, const std::string& folder, int output);

}  // namespace weir::pipeline
