#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "engine/pipeline/steps/shell_script.h"

namespace weir::pipeline {

struct CodeWord {
  size_t word;
  std::string program;
  bool is_shell_script = false;
};

// The words of a command that a well-known program in it would evaluate.
std::vector<CodeWord> FindCodeWords(const ShellCommand& command);

}  // namespace weir::pipeline
