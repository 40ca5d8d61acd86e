#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace weir {

struct Launch {
  // Stands for /dev/null in `descriptors`.
  static constexpr int kNothing = -1;

  std::vector<std::string> words;  // The first is looked for on PATH, unless `program` is set.
  std::string program;
  std::vector<std::string> variables;  // NAME=VALUE, over those of this process.
  std::string folder;                  // Empty keeps the working folder.
  std::map<int, int> descriptors;      // By the child's number: one of this process.
  std::vector<int> blocked_signals;
  bool leads_group = false;
};

// Starts a child, with SIGPIPE at its default. The error's message is only the system's.
absl::StatusOr<pid_t> Spawn(Launch launch);

// "exited with status 1", for a status of waitpid().
std::string DescribeExit(int status);

}  // namespace weir
