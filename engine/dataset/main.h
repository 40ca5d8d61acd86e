#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "engine/dataset/context.h"
#include "engine/plan/options.h"

namespace weir {

// A program's work. `args` are the words of its command line that are not flags.
using MainFunction = std::function<absl::Status(Context&, absl::Span<const std::string> args)>;

// All of main(): parses flags over `defaults`, starts or reaches the executors, calls `run` and
// prints its error. Returns 0, or 1 after a failure, or 2 after wrong usage.
int Main(int argc, char** argv, const MainFunction& run, Options defaults = {});

// An error for which Main() returns 2.
absl::Status UsageError(std::string_view message);

}  // namespace weir
