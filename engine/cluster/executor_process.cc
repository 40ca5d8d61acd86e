#include "engine/cluster/executor_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "engine/rpc/socket_stream.h"

namespace weir {
namespace {

constexpr size_t kMaxReportSize = size_t{64} << 10;

std::vector<std::string> Environment(const std::string& library_folder) {
  constexpr std::string_view kLibraryPath = "LD_LIBRARY_PATH=";
  std::vector<std::string> variables = {absl::StrCat(kExecutorVariable, "=1")};
  std::string library_path = library_folder;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    std::string_view variable = *entry;
    if (library_folder.empty() || !absl::ConsumePrefix(&variable, kLibraryPath)) {
      variables.emplace_back(variable);
    } else if (!variable.empty()) {
      absl::StrAppend(&library_path, ":", variable);
    }
  }
  if (!library_folder.empty()) variables.push_back(absl::StrCat(kLibraryPath, library_path));
  return variables;
}

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

// Renumbers `descriptor`, so that laying out the child's low numbers cannot overwrite it.
int MoveOutOfTheWay(int descriptor) {
  if (descriptor < 0 || descriptor > kExecutorSpareStderr) return descriptor;
  const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, kExecutorSpareStderr + 1);
  close(descriptor);
  return moved;
}

absl::StatusOr<pid_t> StartChild(const ExecutorCommand& command, int socket, int report) {
  posix_spawn_file_actions_t files;
  posix_spawnattr_t attributes;
  posix_spawn_file_actions_init(&files);
  posix_spawnattr_init(&attributes);
  const absl::Cleanup destroy = [&] {
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
  };
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, command.standard_error, kExecutorSpareStderr);
  posix_spawn_file_actions_adddup2(&files, report, STDERR_FILENO);
  posix_spawn_file_actions_adddup2(&files, socket, kExecutorSocket);

  sigset_t blocked;
  sigemptyset(&blocked);
  for (const int signal : kParentsSignals) sigaddset(&blocked, signal);
  posix_spawnattr_setsigmask(&attributes, &blocked);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);

  std::vector<std::string> argv = command.argv;
  if (argv.empty()) argv.push_back(command.binary);
  std::vector<std::string> variables = Environment(command.library_folder);
  pid_t pid = 0;
  int error = 0;
  // A binary that was just written is busy while another thread's child has yet to exec.
  for (int tries = 0; tries < 100; ++tries) {
    error = posix_spawn(&pid, command.binary.c_str(), &files, &attributes, Pointers(argv).data(),
                        Pointers(variables).data());
    if (error != ETXTBSY) break;
    absl::SleepFor(absl::Milliseconds(10));
  }
  if (error == 0) return pid;
  return absl::Status(
      absl::ErrnoToStatusCode(error),
      absl::StrCat("cannot start ", command.binary, " as an executor: ", std::strerror(error),
                   error == EACCES ? "; is its file system mounted noexec?" : ""));
}

std::string DescribeStatus(int status) {
  if (!WIFSIGNALED(status)) return absl::StrCat("exited with status ", WEXITSTATUS(status));
  if (WTERMSIG(status) == SIGKILL) {
    return "was killed (SIGKILL), as when the system runs out of memory; if so, lower --memory";
  }
  return absl::StrCat("ended by signal ", WTERMSIG(status), " (", strsignal(WTERMSIG(status)), ")");
}

ExecutorEnd Explain(int status, std::string_view report) {
  ExecutorEnd end;
  report = absl::StripAsciiWhitespace(report);
  if (absl::ConsumePrefix(&report, kCulpritMark)) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(report, absl::MaxSplits('\n', 1));
    if (!absl::SimpleAtoi(parts.first, &end.culprit)) end.culprit = 0;
    end.report = parts.second;
  } else {
    end.report =
        absl::StrCat("the executor ", DescribeStatus(status), report.empty() ? "" : ": ", report);
  }
  return end;
}

}  // namespace

absl::StatusOr<std::unique_ptr<ExecutorProcess>> ExecutorProcess::Spawn(
    const ExecutorCommand& command) {
  std::unique_ptr<ExecutorProcess> process(new ExecutorProcess());
  process->report_ = MoveOutOfTheWay(memfd_create("weir-crash-report", MFD_CLOEXEC));
  std::array<int, 2> sockets = {};
  if (process->report_ < 0 ||
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    return absl::ErrnoToStatus(errno, "cannot start an executor");
  }
  process->stream_ = MakeSocketStream(sockets[0]);
  const int child_socket = MoveOutOfTheWay(sockets[1]);
  const absl::StatusOr<pid_t> pid = StartChild(command, child_socket, process->report_);
  close(child_socket);
  if (!pid.ok()) return pid.status();
  process->pid_ = *pid;
  return process;
}

ExecutorProcess::~ExecutorProcess() {
  if (pid_ != 0) Reap();
  if (report_ >= 0) close(report_);
}

ExecutorEnd ExecutorProcess::Reap() {
  // A process that has begun to exit keeps its status.
  kill(pid_, SIGKILL);
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;

  std::string report(kMaxReportSize, '\0');
  report.resize(std::max<ssize_t>(0, pread(report_, report.data(), report.size(), 0)));
  return Explain(status, report);
}

}  // namespace weir
