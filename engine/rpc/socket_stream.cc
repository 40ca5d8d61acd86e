#include "engine/rpc/socket_stream.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>

namespace weir {
namespace {

constexpr size_t kBufferSize = size_t{256} << 10;

class SocketStream final : public ByteStream {
 public:
  explicit SocketStream(int socket) : socket_(socket) {}
  SocketStream(const SocketStream&) = delete;
  SocketStream& operator=(const SocketStream&) = delete;
  ~SocketStream() override { close(socket_); }

  absl::StatusOr<std::string_view> Read(absl::Duration timeout) override {
    if (timeout != absl::InfiniteDuration() && !AwaitInput(timeout)) {
      return absl::DeadlineExceededError("nothing to read");
    }
    while (true) {
      const ssize_t size = recv(socket_, buffer_.get(), kBufferSize, 0);
      if (size >= 0) return std::string_view(buffer_.get(), static_cast<size_t>(size));
      if (errno != EINTR) return absl::ErrnoToStatus(errno, "cannot read a socket");
    }
  }

  bool Write(std::string_view bytes) override {
    while (!bytes.empty()) {
      const ssize_t size = send(socket_, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (size >= 0) {
        bytes.remove_prefix(static_cast<size_t>(size));
      } else if (errno != EINTR) {
        return false;
      }
    }
    return true;
  }

  void Cancel() override { shutdown(socket_, SHUT_RDWR); }

 private:
  bool AwaitInput(absl::Duration timeout) const {
    pollfd request = {.fd = socket_, .events = POLLIN};
    const timespec limit = absl::ToTimespec(timeout);
    int ready = 0;
    do {
      ready = ppoll(&request, 1, &limit, nullptr);
    } while (ready < 0 && errno == EINTR);
    return ready != 0;
  }

  const int socket_;
  const std::unique_ptr<char[]> buffer_ = std::make_unique_for_overwrite<char[]>(kBufferSize);
};

}  // namespace

std::unique_ptr<ByteStream> MakeSocketStream(int socket) {
  return std::make_unique<SocketStream>(socket);
}

}  // namespace weir
