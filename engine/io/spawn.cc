#include "engine/io/spawn.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <string_view>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"

namespace weir {
namespace {

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

void InheritVariables(std::vector<std::string>& variables) {
  const std::vector<std::string> own = variables;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    const auto is_set = [&](const std::string& variable) { return variable.starts_with(name); };
    if (std::ranges::none_of(own, is_set)) variables.emplace_back(*entry);
  }
}

absl::Status SystemError(int error) {
  const char* cure = error == ENOEXEC ? " (a script needs a #! line)" : "";
  return {absl::ErrnoToStatusCode(error), absl::StrCat(std::strerror(error), cure)};
}

void SetSignals(const Launch& launch, posix_spawnattr_t& attributes) {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : launch.blocked_signals) sigaddset(&signals, signal);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigemptyset(&signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            (launch.leads_group ? POSIX_SPAWN_SETPGROUP : 0));
}

}  // namespace

absl::StatusOr<pid_t> Spawn(Launch launch) {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  std::vector<int> copies;
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    for (const int copy : copies) close(copy);
  };
  if (!launch.folder.empty()) posix_spawn_file_actions_addchdir_np(&files, launch.folder.c_str());
  for (const auto& [target, source] : launch.descriptors) {
    if (source == Launch::kNothing) {
      posix_spawn_file_actions_addopen(&files, target, "/dev/null", O_RDWR, 0);
      continue;
    }
    // With a higher number than all of the child's, laying those out cannot overwrite it.
    copies.push_back(fcntl(source, F_DUPFD_CLOEXEC, launch.descriptors.rbegin()->first + 1));
    if (copies.back() < 0) return SystemError(errno);
    posix_spawn_file_actions_adddup2(&files, copies.back(), target);
  }
  SetSignals(launch, attributes);
  InheritVariables(launch.variables);

  const std::string program = launch.program.empty() ? launch.words[0] : launch.program;
  for (int tries = 0;; ++tries) {
    pid_t pid = 0;
    const int error =
        posix_spawnp(&pid, program.c_str(), &files, &attributes, Pointers(launch.words).data(),
                     Pointers(launch.variables).data());
    if (error == 0) return pid;
    // A program that was just written is busy while another thread's child has yet to exec.
    if (error != ETXTBSY || tries == 100) return SystemError(error);
    absl::SleepFor(absl::Milliseconds(10));
  }
}

void KillAtClose(int read_end, pid_t group) {
  fcntl(read_end, F_SETOWN, -group);
  fcntl(read_end, F_SETSIG, SIGKILL);
  fcntl(read_end, F_SETFL, group == 0 ? 0 : O_ASYNC);
}

std::string DescribeExit(int status) {
  if (!WIFSIGNALED(status)) return absl::StrCat("exited with status ", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGKILL)
    return "was killed (SIGKILL), as when the system runs out of memory";
  return absl::StrCat("ended by signal ", WTERMSIG(status), " (", strsignal(WTERMSIG(status)), ")");
}

}  // namespace weir
