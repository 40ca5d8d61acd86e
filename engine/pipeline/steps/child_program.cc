#include "engine/pipeline/steps/child_program.h"

#include <fcntl.h>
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
#include "engine/io/spawn.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// Above those that scripts use.
constexpr int kLifelineDescriptor = 19;

// `target` is the process or its group. Returns its status.
absl::StatusOr<int> Await(pid_t pid, pid_t target) {
  constexpr absl::Duration kLongestPause = absl::Milliseconds(20);
  constexpr absl::Duration kGrace = absl::Seconds(5);
  const absl::Time start = absl::Now();
  std::optional<absl::Time> told;
  int status = 0;
  for (pid_t ended; (ended = waitpid(pid, &status, WNOHANG)) != pid;) {
    if (ended < 0) return absl::ErrnoToStatus(errno, "cannot wait for the command");
    if (Interrupted() && !told.has_value()) {
      kill(target, SIGTERM);
      told = absl::Now();
    }
    if (told.has_value() && absl::Now() - *told > kGrace) kill(target, SIGKILL);
    absl::SleepFor(std::min(kLongestPause, absl::Microseconds(100) + (absl::Now() - start) / 16));
  }
  if (told.has_value()) return absl::CancelledError("interrupted");
  return status;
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
    std::string file = std::filesystem::path(folder) / place / name;
    struct stat info = {};
    if (stat(file.c_str(), &info) == 0 && S_ISREG(info.st_mode) &&
        access(file.c_str(), X_OK) == 0) {
      return file;
    }
  }
  return std::nullopt;
}

absl::Status RunProgram(const Invocation& invocation, const std::string& folder, int output) {
  const std::optional<std::string> program = FindProgram(invocation.words[0], folder);
  if (!program.has_value()) return NoSuchProgram(invocation.words[0]);
  int lifeline[2];
  if (pipe2(lifeline, O_CLOEXEC) != 0) return FileError(errno, "run", *program);
  const absl::Cleanup close_lifeline = [&] {
    close(lifeline[1]);
    close(lifeline[0]);
  };
  // In the terminal's own group it can ask for a password, and Ctrl-C reaches all of it.
  const bool leads_group = tcgetpgrp(STDERR_FILENO) != getpgrp();
  const absl::StatusOr<pid_t> pid = Spawn({.words = invocation.words,
                                           .program = *program,
                                           .variables = invocation.variables,
                                           .folder = folder,
                                           .descriptors = {{STDIN_FILENO, Launch::kNothing},
                                                           {STDOUT_FILENO, output},
                                                           {kLifelineDescriptor, lifeline[0]}},
                                           .leads_group = leads_group});
  if (!pid.ok()) return Annotate(pid.status(), "cannot run " + *program);
  if (leads_group) KillAtClose(lifeline[0], *pid);
  WEIR_ASSIGN_OR_RETURN(const int status, Await(*pid, leads_group ? -*pid : *pid));
  if (status != 0) return absl::UnknownError("the command " + DescribeExit(status));
  KillAtClose(lifeline[0], 0);  // It may have started a server on purpose.
  return absl::OkStatus();
}

}  // namespace weir::pipeline
