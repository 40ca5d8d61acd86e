#include "engine/cluster/executor_process.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "engine/io/spawn.h"
#include "engine/rpc/socket_stream.h"

namespace weir {
namespace {

constexpr size_t kMaxReportSize = size_t{64} << 10;

absl::StatusOr<pid_t> StartChild(const ExecutorCommand& command, int socket, int report) {
  Launch launch = {.words = command.argv,
                   .program = command.binary,
                   .variables = {absl::StrCat(kExecutorVariable, "=1")},
                   .descriptors = {{STDIN_FILENO, Launch::kNothing},
                                   {STDERR_FILENO, report},
                                   {kExecutorSpareStderr, command.standard_error},
                                   {kExecutorSocket, socket}},
                   .blocked_signals = {std::begin(kParentsSignals), std::end(kParentsSignals)}};
  if (launch.words.empty()) launch.words = {command.binary};
  if (!command.library_folder.empty()) {
    const std::string_view others = absl::NullSafeStringView(std::getenv("LD_LIBRARY_PATH"));
    launch.variables.push_back(absl::StrCat("LD_LIBRARY_PATH=", command.library_folder,
                                            others.empty() ? "" : ":", others));
  }
  absl::StatusOr<pid_t> pid = Spawn(std::move(launch));
  if (pid.ok()) return pid;
  const bool is_refused = absl::IsPermissionDenied(pid.status());
  return absl::Status(
      pid.status().code(),
      absl::StrCat("cannot start ", command.binary, " as an executor: ", pid.status().message(),
                   is_refused ? "; is its file system mounted noexec?" : ""));
}

std::string DescribeStatus(int status) {
  const bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  return absl::StrCat(DescribeExit(status), was_killed ? "; if so, lower --memory" : "");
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
  process->report_ = memfd_create("weir-crash-report", MFD_CLOEXEC);
  std::array<int, 2> sockets = {};
  if (process->report_ < 0 ||
      socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) {
    return absl::ErrnoToStatus(errno, "cannot start an executor");
  }
  process->stream_ = MakeSocketStream(sockets[0]);
  const absl::StatusOr<pid_t> pid = StartChild(command, sockets[1], process->report_);
  close(sockets[1]);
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
