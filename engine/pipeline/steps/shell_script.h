#pragma once

// Enough of a shell's grammar to tell what a script's words are, and where its references stand.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace weir::pipeline {

// Stands for a reference, in a script or a word.
inline constexpr char kHole = '\0';

struct ShellWord {
  enum class Role : uint8_t { kArgument, kOutput, kHereDocument };

  std::string text;           // Without its quotes.
  std::vector<size_t> holes;  // Their numbers, in the order of the whole script.
  Role role = Role::kArgument;
};
using ShellCommand = std::vector<ShellWord>;

struct ShellScript {
  enum class Place : uint8_t {
    kBare,
    kDoubleQuotes,  // Or a here-document that expands.
    kSingleQuotes,
    kArithmetic,
    kLiteral  // A here-document that does not expand.
  };

  std::vector<Place> holes;
  std::vector<ShellCommand> commands;
};

ShellScript ReadScript(std::string_view text);

}  // namespace weir::pipeline
