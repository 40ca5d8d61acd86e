#include "engine/cluster/executor_main.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <thread>
#include <tuple>
#include <utility>
#include <vector>

#include "engine/cluster/crash_report.h"
#include "engine/cluster/executor_process.h"
#include "engine/cluster/invocation.h"
#include "engine/cluster/messages.h"
#include "engine/cluster/remote_peers.h"
#include "engine/executor/executor.h"
#include "engine/plan/task.h"
#include "engine/rpc/credentials.h"
#include "engine/rpc/link.h"
#include "engine/rpc/socket_stream.h"
#include "serde/status.h"

namespace weir {
namespace {

// Puts the real standard error back, passes on what static initializers wrote meanwhile, and
// returns the emptied report file.
int TakeReportFile() {
  const int report = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
  dup2(kExecutorSpareStderr, STDERR_FILENO);
  close(kExecutorSpareStderr);
  std::string early(lseek(report, 0, SEEK_END), '\0');
  if (pread(report, early.data(), early.size(), 0) > 0) {
    std::ignore = std::fwrite(early.data(), 1, early.size(), stderr);
  }
  std::ignore = ftruncate(report, 0);
  lseek(report, 0, SEEK_SET);
  return report;
}

// A handler that does nothing, unlike SIG_IGN, is not inherited by programs that user code runs.
void LeaveSignalsToParent() {
  struct sigaction action = {};
  action.sa_handler = [](int) {};
  action.sa_flags = SA_RESTART;
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : kParentsSignals) {
    sigaction(signal, &action, nullptr);
    sigaddset(&signals, signal);
  }
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

// A child that kept the socket open would hide this process's death from its parent.
void KeepSocketFromChildren() {
  fcntl(kExecutorSocket, F_SETFD, FD_CLOEXEC);
  pthread_atfork(nullptr, nullptr, [] {
    static bool closed = false;
    if (!std::exchange(closed, true)) close(kExecutorSocket);
  });
}

// The loader has read the path. Programs that user code runs should see the worker's own.
void DropFirstLibraryFolder() {
  constexpr char kVariable[] = "LD_LIBRARY_PATH";
  const char* value = std::getenv(kVariable);
  const std::string path = value == nullptr ? "" : value;
  if (const size_t colon = path.find(':'); colon != std::string::npos) {
    setenv(kVariable, path.substr(colon + 1).c_str(), 1);
  } else {
    unsetenv(kVariable);
  }
}

// Takes on the driver's flags and the worker's folders. Returns null in an embedded run.
absl::StatusOr<std::unique_ptr<PeerClient>> Prepare(const wire::Start& start) {
  WEIR_RETURN_IF_ERROR(ApplyFlags(start.invocation()));
  if (!start.has_on_worker()) return nullptr;
  const wire::Start::OnWorker& worker = start.on_worker();
  DropFirstLibraryFolder();
  WEIR_ASSIGN_OR_RETURN(Credentials credentials, LoadCredentials(worker.credentials_folder()));
  if (chdir(worker.working_folder().c_str()) != 0) {
    return absl::ErrnoToStatus(errno, "cannot enter " + worker.working_folder());
  }
  return MakeRemotePeers(worker.session(), std::move(credentials));
}

void PersistInBackground(const wire::Persist& persist, Executor& executor, Link& link) {
  std::thread([persist, &executor, &link] {
    const std::vector<AttemptId> outputs(persist.outputs().begin(), persist.outputs().end());
    const absl::Status status = executor.Persist(outputs);
    wire::Message answer;
    answer.mutable_persisted()->set_request(persist.request());
    answer.mutable_persisted()->set_code(status.raw_code());
    link.Send(answer, MakePayload(std::string(status.message())));
  }).detach();
}

wire::Message DoneMessage(const wire::Start& start, AttemptId attempt, std::string_view outcome) {
  constexpr size_t kMostFailureBytes = 2000;
  wire::Message message = TaskDoneMessage(attempt);
  if (!start.has_on_worker()) return message;
  if (const std::optional<std::string> failure = FailureIn(outcome)) {
    message.mutable_task_done()->set_failure(failure->substr(0, kMostFailureBytes));
  }
  return message;
}

// Returns OK when the parent says Close, and an error if it has died.
absl::Status Serve(Executor& executor, Link& link) {
  while (true) {
    WEIR_ASSIGN_OR_RETURN(Packet packet, link.Receive(absl::InfiniteDuration()));
    const wire::Message& message = packet.message;
    switch (message.kind_case()) {
      case wire::Message::kUpdate:
        executor.Update(packet.payload);
        break;
      case wire::Message::kRun:
        executor.Run(message.run().attempt(), packet.payload);
        break;
      case wire::Message::kCancel:
        executor.Cancel(message.cancel().attempt());
        break;
      case wire::Message::kPersist:
        PersistInBackground(message.persist(), executor, link);
        break;
      case wire::Message::kLimitHeldMemory:
        executor.LimitHeldMemory(message.limit_held_memory().bytes());
        break;
      case wire::Message::kClose:
        return absl::OkStatus();
      default:
        return UnexpectedMessage(message);
    }
  }
}

// Tasks still run, and may add files until the folder itself is gone.
void RemoveFolderInUse(const std::string& folder) {
  std::error_code error;
  for (int tries = 0; tries < 100; ++tries) {
    std::filesystem::remove_all(folder, error);
    if (!error) return;
  }
}

// Waits for no task, and runs no destructor under a task's feet.
[[noreturn]] void Leave() {
  alarm(1);  // A stuck task may hold the lock of stdout.
  std::ignore = std::fflush(stdout);
  _exit(EXIT_SUCCESS);
}

[[noreturn]] void FailToStart(int report, const absl::Status& status) {
  std::ignore = write(report, status.message().data(), status.message().size());
  _exit(EXIT_FAILURE);
}

}  // namespace

void RunExecutorIfAsked() {
  if (std::getenv(kExecutorVariable) == nullptr) return;
  unsetenv(kExecutorVariable);
  prctl(PR_SET_NAME, "weir-executor");
  const int report = TakeReportFile();
  InstallCrashReporter(report);
  LeaveSignalsToParent();
  KeepSocketFromChildren();

  const std::unique_ptr<ByteStream> socket = MakeSocketStream(kExecutorSocket);
  Link link(socket.get());
  const absl::StatusOr<Packet> first = link.Receive(absl::InfiniteDuration());
  if (!first.ok()) FailToStart(report, first.status());
  const wire::Start& start = first->message.start();
  const absl::StatusOr<std::unique_ptr<PeerClient>> peers = Prepare(start);
  if (!peers.ok()) FailToStart(report, peers.status());

  Executor executor(
      {.scratch_folder = start.scratch_folder(), .slots = start.slots(), .memory = start.memory()},
      peers->get(), [&](AttemptId attempt, std::string outcome) {
        const wire::Message done = DoneMessage(start, attempt, outcome);
        link.Send(done, MakePayload(std::move(outcome)));
      });
  link.Send(StartedMessage());

  const bool parent_died = !Serve(executor, link).ok();
  if (parent_died && !start.has_on_worker()) RemoveFolderInUse(start.scratch_folder());
  Leave();
}

}  // namespace weir
