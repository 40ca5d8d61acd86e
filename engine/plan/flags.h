#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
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

// "2GiB", "512M", "1.5g", "4096". Every unit is a power of 1024, however it is spelled.
absl::StatusOr<int64_t> ParseByteSize(std::string_view text);
// "512 B", "1.5 GiB": rounded to one decimal place, in a form that ParseByteSize() accepts.
std::string FormatByteSize(int64_t bytes);

// Flag tables, for commands with flags of their own. They stay out of Abseil's global registry.

// Stores one occurrence of a flag, or says what was expected. The parser adds the flag's name.
using FlagSetter = std::function<absl::Status(std::string_view value)>;

struct Flag {
  std::string name;        // "max-result-size", whose variable is WEIR_MAX_RESULT_SIZE.
  std::string value_name;  // "SIZE". Empty for a switch, which is set to "true" when given bare.
  std::string help;
  FlagSetter set;
  bool has_variable = true;
};

// Each setter refers to `target`, which must outlive it.
FlagSetter SetText(std::string& target);
FlagSetter SetSwitch(bool& target);
FlagSetter SetCount(int& target);       // At least 1.
FlagSetter SetMemory(int64_t& target);  // A byte size of at least 16 MiB.
// Comma-separated. The first occurrence replaces `target`, and later ones add to it.
FlagSetter SetList(std::vector<std::string>& target);

// The table of the flags that every job takes. Follow its parse with CheckOptions().
std::vector<Flag> JobFlags(Options& options);

struct Arguments {
  std::vector<std::string> args;
  bool help = false;
};

// Takes `--name value`, `--name=value`, `--switch` and `--noswitch` from anywhere in `words` up
// to a `--`, then the variables of the flags that were not given. An empty variable is ignored.
absl::StatusOr<Arguments> ParseFlags(absl::Span<const std::string> words,
                                     absl::Span<const Flag> flags);

// An indented line for each of `flags`.
std::string FlagHelp(absl::Span<const Flag> flags);

}  // namespace weir
