#include "engine/python/child.h"

#include <fcntl.h>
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
#include "engine/io/spawn.h"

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

absl::StatusOr<pid_t> StartInterpreter(const std::string& interpreter,
                                       const Descriptors& descriptors) {
  Launch launch = {
      .words = {interpreter, "-uc", kBootstrap},
      .descriptors = {{STDIN_FILENO, Launch::kNothing}, {STDOUT_FILENO, STDERR_FILENO}},
      .leads_group = true};
  for (int target = kFirstDescriptor; const int descriptor : descriptors) {
    launch.descriptors[target++] = descriptor;
  }
  // With a fixed hash, the order of a set is the same in a rerun.
  if (std::getenv("PYTHONHASHSEED") == nullptr) launch.variables = {"PYTHONHASHSEED=0"};
  absl::StatusOr<pid_t> pid = Spawn(std::move(launch));
  if (pid.ok()) return pid;
  return absl::FailedPreconditionError(
      absl::StrCat("cannot start the Python interpreter ", interpreter, ": ",
                   pid.status().message(), "; install it there, or choose another with --python"));
}

void Tune(int socket) {
  constexpr timeval kPatience = {.tv_sec = 0, .tv_usec = 50'000};
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &kPatience, sizeof(kPatience));
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &kPatience, sizeof(kPatience));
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
  WEIR_ASSIGN_OR_RETURN(child->pid_, StartInterpreter(interpreter, theirs));

  KillAtClose(lifeline[0], child->pid_);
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
    end_ = DescribeExit(end.si_code == CLD_EXITED ? W_EXITCODE(end.si_status, 0) : end.si_status);
  }
  return end_.has_value();
}

void Child::Dismiss() const { shutdown(socket_, SHUT_WR); }

void Child::AwaitEnd(absl::Time deadline) {
  while (!HasEnded() && absl::Now() < deadline) absl::SleepFor(absl::Milliseconds(1));
}

}  // namespace weir::python
