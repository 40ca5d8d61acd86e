#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/param.h"
#include "engine/pipeline/steps/shell_script.h"

namespace weir::pipeline {

struct Invocation {
  std::vector<std::string> words;      // The program, and its arguments.
  std::vector<std::string> variables;  // NAME=VALUE, besides this process's own.
};

// The body of a `command` step: a list of words, or a script for bash. A reference in a shell's
// script becomes a variable, so the shell does not parse its value.
class CommandLine {
 public:
  // Gives the path for "inputs.NAME", "product" or "product.PORT".
  using PathFinder = std::function<absl::StatusOr<std::string>(const std::string& reference)>;

  // Refuses a value that another program would take for code.
  static absl::StatusOr<CommandLine> Parse(const Param& body, const Param& scope);

  // The references to ports, in order.
  std::vector<std::string> ports() const;
  absl::StatusOr<Invocation> Fill(const PathFinder& path_of) const;

  // Whatever in it may name a program, or a path that it reads.
  std::vector<std::string> names() const;

 private:
  struct Hole {
    std::string reference;
    std::optional<std::string> value;  // A port has none yet.
  };

  absl::Status Add(const std::string& text, const Param& scope);
  void AddHole(Hole hole, ShellWord& word);
  absl::Status Examine();
  absl::Status CheckInert(size_t hole, const std::string& program) const;

  ShellCommand words_;
  std::vector<Hole> holes_;
  std::optional<size_t> script_word_;
  ShellScript script_;  // Its holes are numbered within that word.
};

}  // namespace weir::pipeline
