#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/plan/byte_size.h"    // IWYU pragma: export
#include "engine/plan/flag_parser.h"  // IWYU pragma: export
#include "engine/plan/options.h"

// Every error here is InvalidArgument: wrong usage, exit status 2.
namespace weir {

struct CommandLine {
  Options options;
  std::vector<std::string> args;  // The words that are not flags.
  bool help = false;              // --help or -h was given; nothing else is then checked.
};

// Parses a job's `words`: argv without the program's name. Flags beat WEIR_* variables, which
// beat `defaults`. Also sets the flags that the program defines with ABSL_FLAG. If one of those
// has the name of one of Weir's it takes the flag, and Weir's setting keeps its variable.
absl::StatusOr<CommandLine> ParseCommandLine(absl::Span<const std::string> words,
                                             Options defaults = {});

// A line for each flag that ParseCommandLine() accepts.
std::string FlagHelp();

// Refuses values out of range and settings that conflict. ParseCommandLine() ends with this.
absl::Status CheckOptions(const Options& options);

// The table of the flags that every job takes. Follow its parse with CheckOptions().
std::vector<Flag> JobFlags(Options& options);

// Where a bare --ui listens, unless that is taken.
inline constexpr std::string_view kDefaultUi = "127.0.0.1:4040";

// Whether a page or a report shows the run.
inline bool IsWatched(const Options& options) {
  return !options.ui.empty() || !options.report.empty();
}

// Whether a report at `path` is a web page, and not JSON.
bool IsPagePath(std::string_view path);

// A byte size of at least 16 MiB.
FlagSetter SetMemory(int64_t& target);

}  // namespace weir
