#include "engine/cluster/executor_log.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <tuple>
#include <utility>

namespace weir {
namespace {

constexpr size_t kMostNewsBytes = size_t{8} << 10;

}  // namespace

absl::StatusOr<std::unique_ptr<ExecutorLog>> ExecutorLog::Open(Echo echo) {
  std::unique_ptr<ExecutorLog> log(new ExecutorLog(std::move(echo)));
  log->stop_event_ = eventfd(0, EFD_CLOEXEC);
  std::array<int, 2> ends = {};
  if (log->stop_event_ < 0 || pipe2(ends.data(), O_CLOEXEC) != 0) {
    return absl::ErrnoToStatus(errno, "cannot start an executor");
  }
  log->read_end_ = ends[0];
  log->write_end_ = ends[1];
  log->thread_ = std::thread(&ExecutorLog::Follow, log.get());
  return log;
}

ExecutorLog::~ExecutorLog() {
  if (thread_.joinable()) {
    eventfd_write(stop_event_, 1);
    thread_.join();
  }
  for (const int descriptor : {read_end_, write_end_, stop_event_}) {
    if (descriptor >= 0) close(descriptor);
  }
}

std::string ExecutorLog::TakeNews() {
  const absl::MutexLock lock(mu_);
  ReadPipe();
  return std::exchange(news_, "");
}

void ExecutorLog::Follow() {
  std::array<pollfd, 2> watched = {{{read_end_, POLLIN, 0}, {stop_event_, POLLIN, 0}}};
  while (watched[1].revents == 0) {
    poll(watched.data(), watched.size(), -1);
    const absl::MutexLock lock(mu_);
    ReadPipe();
  }
}

// Takes what is there now, so that a flood cannot keep the caller.
void ExecutorLog::ReadPipe() {
  int size = 0;
  if (ioctl(read_end_, FIONREAD, &size) != 0 || size == 0) return;
  std::string text(size, '\0');
  text.resize(std::max<ssize_t>(0, read(read_end_, text.data(), text.size())));
  echo_(text);
  news_ += text;
  if (news_.size() > kMostNewsBytes) news_.replace(0, news_.size() - kMostNewsBytes, "...");
}

void EchoToStandardError(std::string_view text) {
  std::ignore = std::fwrite(text.data(), 1, text.size(), stderr);
}

}  // namespace weir
