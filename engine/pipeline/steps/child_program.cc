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

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "engine/driver/interrupt.h"
#include "engine/io/file.h"
#include "engine/io/spawn.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

absl::StatusOr<pid_t> Start(const Invocation& invocation, const std::string& folder, int output) {
  const std::optional<std::string> program = FindProgram(invocation.words[0], folder);
  if (!program.has_value()) return NoSuchProgram(invocation.words[0]);
  const absl::StatusOr<pid_t> pid =
      Spawn({.words = invocation.words,
             .program = *program,
             .variables = invocation.variables,
             .folder = folder,
             .descriptors = {{STDIN_FILENO, Launch::kNothing}, {STDOUT_FILENO, output}}});
  return pid.ok() ? pid : Annotate(pid.status(), "cannot run " + *program);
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

absl::Status RunProgram(const Invocation& invocation, const std::string& folder, int output) {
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
  return absl::UnknownError("the command " + DescribeExit(status));
}

}  // namespace weir::pipeline
