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

// Has the kernel kill a process group when a pipe's other end closes, as it does when this process
// ends in any way. PR_SET_PDEATHSIG would follow one thread instead. The group must hold `read_end`
// too. Zero for `group` takes it back.
void KillAtClose(int read_end, pid_t group);

// "exited with status 1", for a status of waitpid().
std::string DescribeExit(int status);

}  // namespace weir
