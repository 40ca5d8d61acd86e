#include "engine/pipeline/steps/child_program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "engine/driver/interrupt.h"
#include "engine/io/file.h"
#include "serde/status.h"

namespace weir::pipeline {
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

absl::StatusOr<pid_t> Start(Invocation& invocation, const std::string& folder, int output) {
  const std::optional<std::string> program = FindProgram(invocation.words[0], folder);
  if (!program.has_value()) return NoSuchProgram(invocation.words[0]);
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
  };
  posix_spawn_file_actions_addchdir_np(&files, folder.c_str());
  posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigaddset(&signals, SIGPIPE);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  InheritVariables(invocation.variables);
  pid_t pid = 0;
  const int error =
      posix_spawn(&pid, program->c_str(), &files, &attributes, Pointers(invocation.words).data(),
                  Pointers(invocation.variables).data());
  if (error == ENOEXEC) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot run ", *program, ": a script needs a first line such as #!/bin/sh"));
  }
  if (error != 0) return FileError(error, "run", *program);
  return pid;
}

}  // namespace

absl::Status NoSuchProgram(const std::string& name) {
  return absl::NotFoundError(
      name.contains('/') ? absl::StrCat(name, " is missing or not executable; see chmod +x")
      : name.contains(' ')
          ? absl::StrCat("there is no program '", name, "'; give each word as an item of the list")
          : absl::StrCat("there is no program ", name, " on PATH; install it, or write ./", name,
                         " for one beside the pipeline"));
}

std::optional<std::string> FindProgram(const std::string& name, const std::string& folder) {
  const char* path = std::getenv("PATH");
  const char* places = name.contains('/') ? "" : path != nullptr ? path : "/usr/bin:/bin";
  for (const std::string_view place : absl::StrSplit(places, ':')) {
    const std::string file = std::filesystem::path(folder) / place / name;
    struct stat info = {};
    if (stat(file.c_str(), &info) == 0 && S_ISREG(info.st_mode) &&
        access(file.c_str(), X_OK) == 0) {
      return file;
    }
  }
  return std::nullopt;
}

absl::Status RunProgram(Invocation invocation, const std::string& folder, int output) {
  constexpr absl::Duration kLongestPause = absl::Milliseconds(20);
  WEIR_ASSIGN_OR_RETURN(const pid_t pid, Start(invocation, folder, output));
  const absl::Time start = absl::Now();
  bool is_told = false;
  int status = 0;
  for (pid_t ended; (ended = waitpid(pid, &status, WNOHANG)) != pid;) {
    if (ended < 0) return FileError(errno, "wait for", invocation.words[0]);
    if (Interrupted() && !std::exchange(is_told, true)) kill(pid, SIGTERM);
    absl::SleepFor(std::min(kLongestPause, absl::Microseconds(100) + (absl::Now() - start) / 16));
  }
  if (is_told) return absl::CancelledError("interrupted");
  if (status == 0) return absl::OkStatus();
  return absl::UnknownError(
      WIFSIGNALED(status) ? absl::StrCat("the command ended by signal ", WTERMSIG(status), " (",
                                         strsignal(WTERMSIG(status)), ")")
                          : absl::StrCat("the command exited with status ", WEXITSTATUS(status)));
}

}  // namespace weir::pipeline
