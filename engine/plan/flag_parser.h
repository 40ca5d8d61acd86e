#pragma once

// Tables of flags, which stay out of Abseil's global registry.

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace weir {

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
FlagSetter SetCount(int& target);  // At least 1.
// Comma-separated. The first occurrence replaces `target`, and later ones add to it.
FlagSetter SetList(std::vector<std::string>& target);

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
