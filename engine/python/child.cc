#include "engine/python/child.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "arrow/buffer.h"
#include "engine/formats/arrow_status.h"

namespace weir::python {

// Made by python/embed.py.
std::string_view PackageArchive();

namespace {

// The child has the socket as descriptor 3, the package as 4 and the lifeline as 5.
constexpr int kFirstDescriptor = 3;
using Descriptors = std::array<int, 3>;

// The package's path also works in processes that a step starts, as joblib's.
constexpr char kBootstrap[] = R"(
import os, sys
if sys.version_info < (3, 10):
    sys.exit("Weir needs Python 3.10 or later, and this is " + sys.version.split()[0])
sys.path[:] = ["/proc/%d/fd/4" % os.getpid()] + [entry for entry in sys.path if entry]
from weir._child.main import main
main()
)";

using Sizes = std::array<uint64_t, 4>;
constexpr uint64_t kMostFieldBytes = uint64_t{1} << 32;

absl::StatusOr<pid_t> Spawn(std::string interpreter, const Descriptors& descriptors) {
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
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  for (int target = kFirstDescriptor; const int descriptor : descriptors) {
    // With a higher number, laying out the child's cannot overwrite it.
    copies.push_back(fcntl(descriptor, F_DUPFD_CLOEXEC, kFirstDescriptor + descriptors.size()));
    if (copies.back() < 0) return absl::ErrnoToStatus(errno, "cannot start Python");
    posix_spawn_file_actions_adddup2(&files, copies.back(), target++);
  }
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);

  // With a fixed hash, the order of a set is the same in a rerun.
  std::string hash_seed = "PYTHONHASHSEED=0";
  std::vector<char*> variables;
  for (char** entry = environ; *entry != nullptr; ++entry) variables.push_back(*entry);
  if (std::getenv("PYTHONHASHSEED") == nullptr) variables.push_back(hash_seed.data());
  variables.push_back(nullptr);
  std::string flags = "-uc";
  std::string program = kBootstrap;
  const std::array<char*, 4> argv = {interpreter.data(), flags.data(), program.data(), nullptr};

  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &files, &attributes, argv.data(), variables.data());
  if (error == 0) return pid;
  return absl::FailedPreconditionError(
      absl::StrCat("cannot start the Python interpreter ", interpreter, ": ", std::strerror(error),
                   "; install it there, or choose another with --python"));
}

void Tune(int socket) {
  constexpr timeval kPatience = {.tv_sec = 0, .tv_usec = 50'000};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof(kPatience));
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof(kPatience));
}

std::string DescribeEnd(const siginfo_t& end) {
  if (end.si_code == CLD_EXITED) return absl::StrCat("exited with status ", end.si_status);
  if (end.si_status == SIGKILL)
    return "was killed (SIGKILL), as when the system runs out of memory";
  return absl::StrCat("crashed with signal ", end.si_status, " (", strsignal(end.si_status), ")");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Child>> Child::Start(const std::string& interpreter) {
  std::unique_ptr<Child> child(new Child(interpreter));
  std::array<int, 2> sockets = {-1, -1};
  std::array<int, 2> lifeline = {-1, -1};
  const int archive = memfd_create("weir-python", MFD_CLOEXEC);
  const std::string_view bytes = PackageArchive();
  const bool is_ready = archive >= 0 &&
                        write(archive, bytes.data(), bytes.size()) == std::ssize(bytes) &&
                        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) == 0 &&
                        pipe2(lifeline.data(), O_CLOEXEC) == 0;
  child->socket_ = sockets[0];
  child->lifeline_ = lifeline[1];
  const Descriptors theirs = {sockets[1], archive, lifeline[0]};
  const absl::Cleanup close_theirs = [&] {
    for (const int descriptor : theirs) close(descriptor);
  };
  if (!is_ready) return absl::ErrnoToStatus(errno, "cannot start Python");
  Tune(child->socket_);
  WEIR_ASSIGN_OR_RETURN(child->pid_, Spawn(interpreter, theirs));

  // The pipe's closing now sends SIGKILL to the child's group. PR_SET_PDEATHSIG would follow this
  // thread instead of this process, and a watching thread could starve for the interpreter's lock.
  fcntl(lifeline[0], F_SETOWN, -child->pid_);
  fcntl(lifeline[0], F_SETSIG, SIGKILL);
  fcntl(lifeline[0], F_SETFL, O_ASYNC);
  return child;
}

Child::~Child() {
  if (pid_ != 0) {
    kill(-pid_, SIGKILL);
    kill(pid_, SIGKILL);  // A step may have left the group.
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  close(socket_);
  close(lifeline_);
}

absl::Status Child::Send(std::string_view verb, std::string_view name, std::string_view detail,
                         absl::Span<const std::string_view> payload) {
  Sizes sizes = {verb.size(), name.size(), detail.size(), 0};
  std::vector<iovec> pieces = {{sizes.data(), sizeof(sizes)}};
  const auto add = [&](std::string_view piece) {
    if (!piece.empty()) pieces.push_back({const_cast<char*>(piece.data()), piece.size()});
    return piece.size();
  };
  for (const std::string_view field : {verb, name, detail}) add(field);
  for (const std::string_view piece : payload) sizes[3] += add(piece);

  for (size_t next = 0; next < pieces.size();) {
    msghdr header = {};
    header.msg_iov = &pieces[next];
    header.msg_iovlen = std::min<size_t>(pieces.size() - next, IOV_MAX);
    ssize_t sent = sendmsg(socket_, &header, MSG_NOSIGNAL);
    if (sent <= 0) WEIR_RETURN_IF_ERROR(Stalled(sent));
    while (sent > 0) {
      iovec& piece = pieces[next];
      const size_t taken = std::min<size_t>(sent, piece.iov_len);
      piece = {static_cast<char*>(piece.iov_base) + taken, piece.iov_len - taken};
      sent -= static_cast<ssize_t>(taken);
      if (piece.iov_len == 0) ++next;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Message> Child::Receive() {
  Sizes sizes;
  WEIR_RETURN_IF_ERROR(Read(reinterpret_cast<char*>(sizes.data()), sizeof(sizes)));
  if (std::ranges::max(sizes) > kMostFieldBytes) {
    return absl::DataLossError(
        "Python sent a value of over 4 GiB, or the step wrote to file descriptor 3, which is "
        "Weir's");
  }
  std::string text(sizes[0] + sizes[1] + sizes[2], '\0');
  WEIR_RETURN_IF_ERROR(Read(text.data(), text.size()));
  Message message = {.verb = text.substr(0, sizes[0]),
                     .name = text.substr(sizes[0], sizes[1]),
                     .detail = text.substr(sizes[0] + sizes[1])};
  WEIR_ASSIGN_OR_RETURN(message.payload, FromArrow(arrow::AllocateBuffer(sizes[3])));
  WEIR_RETURN_IF_ERROR(Read(message.payload->mutable_data_as<char>(), sizes[3]));
  has_spoken_ = true;
  return message;
}

absl::Status Child::Read(char* to, size_t size) {
  while (size > 0) {
    const ssize_t got = recv(socket_, to, size, 0);
    if (got <= 0) {
      WEIR_RETURN_IF_ERROR(Stalled(got));
      continue;
    }
    to += got;
    size -= got;
  }
  return absl::OkStatus();
}

absl::Status Child::Stalled(ssize_t result) {
  const bool is_open = result < 0 && (errno == EAGAIN || errno == EINTR);
  if (check_ != nullptr) WEIR_RETURN_IF_ERROR(check_());
  // A process that the child has forked may keep the socket open after the child's end.
  if (is_open && !HasEnded()) return absl::OkStatus();
  AwaitEnd(absl::Now() + absl::Seconds(5));
  const std::string how = end_.value_or("closed its connection to Weir");
  if (has_spoken_) return absl::InternalError(absl::StrCat("the Python process ", how));
  return absl::FailedPreconditionError(
      absl::StrCat("the Python interpreter ", interpreter_, " ", how,
                   " as it started; choose Python 3.10 or later with --python"));
}

// It leaves the process to be reaped later, so that its number stays ours.
bool Child::HasEnded() {
  siginfo_t end = {};
  if (!end_.has_value() && waitid(P_PID, pid_, &end, WEXITED | WNOHANG | WNOWAIT) == 0 &&
      end.si_pid != 0) {
    end_ = DescribeEnd(end);
  }
  return end_.has_value();
}

void Child::Dismiss() const { shutdown(socket_, SHUT_WR); }

void Child::AwaitEnd(absl::Time deadline) {
  while (!HasEnded() && absl::Now() < deadline) absl::SleepFor(absl::Milliseconds(1));
}

}  // namespace weir::python
