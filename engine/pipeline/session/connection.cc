#include "engine/pipeline/session/connection.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <utility>

#include "arrow/buffer.h"
#include "engine/formats/arrow_status.h"
#include "engine/io/file.h"
#include "engine/pipeline/yaml/load.h"
#include "engine/version/version.h"

namespace weir::pipeline::session {
namespace {

constexpr uint64_t kMostParts = 1 << 20;

absl::Status Left() { return absl::UnavailableError("the caller has left"); }

absl::Status ReadAll(int socket, void* into, size_t size) {
  for (auto* next = static_cast<char*>(into); size > 0;) {
    const ssize_t count = TEMP_FAILURE_RETRY(recv(socket, next, size, MSG_WAITALL));
    if (count <= 0) return Left();
    next += count;
    size -= count;
  }
  return absl::OkStatus();
}

absl::Status WriteAll(int socket, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL));
    if (count < 0) return Left();
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

}  // namespace

const Param& Message::operator[](std::string_view key) const {
  static const Param kNull;
  const Param* field = header.Find(key);
  return field == nullptr ? kNull : *field;
}

Connection::~Connection() { close(socket_); }

absl::StatusOr<Message> Connection::Receive() {
  uint64_t count = 0;
  WEIR_RETURN_IF_ERROR(ReadAll(socket_, &count, sizeof(count)));
  if (count == 0 || count > kMostParts) return absl::DataLossError("a damaged request");
  std::vector<int64_t> sizes(count);
  WEIR_RETURN_IF_ERROR(ReadAll(socket_, sizes.data(), count * sizeof(int64_t)));
  Message message;
  for (const int64_t size : sizes) {
    WEIR_ASSIGN_OR_RETURN(auto part, FromArrow(arrow::AllocateBuffer(size)));
    WEIR_RETURN_IF_ERROR(ReadAll(socket_, part->mutable_data(), size));
    message.parts.push_back(std::move(part));
  }
  WEIR_ASSIGN_OR_RETURN(message.header, ParseYaml(std::string_view(*message.parts.front()), ""));
  message.parts.erase(message.parts.begin());
  return message;
}

absl::Status Connection::Send(const Message& message) {
  const std::string header = message.header.Json();
  std::vector<uint64_t> words = {message.parts.size() + 1, header.size()};
  for (const auto& part : message.parts) words.push_back(part->size());
  const std::string start(reinterpret_cast<char*>(words.data()), words.size() * sizeof(uint64_t));
  WEIR_RETURN_IF_ERROR(WriteAll(socket_, start + header));
  for (const auto& part : message.parts) {
    WEIR_RETURN_IF_ERROR(WriteAll(socket_, std::string_view(*part)));
  }
  return absl::OkStatus();
}

bool Connection::caller_left() const {
  pollfd watched = {.fd = socket_, .events = POLLRDHUP};
  return poll(&watched, 1, 0) > 0;
}

absl::StatusOr<Control> Control::Take() {
  int type = 0;
  socklen_t size = sizeof(type);
  if (getsockopt(STDIN_FILENO, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_SEQPACKET) {
    return absl::InvalidArgumentError("the Python package starts this verb; `import weir` there");
  }
  WEIR_ASSIGN_OR_RETURN(const File nothing, File::Open("/dev/null", O_RDONLY));
  const int socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
  if (socket < 0 || dup2(nothing.descriptor(), STDIN_FILENO) < 0) {
    return FileError(errno, "take over", "standard input");
  }
  return Control(socket);
}

void Control::Greet(const absl::Status& start) const {
  Param greeting;
  greeting.Set("version", std::string(kVersion));
  if (!start.ok()) greeting.Set("error", std::string(start.message()));
  WriteAll(socket_, greeting.Json()).IgnoreError();  // Next() finds that the parent has ended.
}

std::optional<Control::Order> Control::Next() const {
  char text[64];
  alignas(cmsghdr) char attached[CMSG_SPACE(sizeof(int))];
  iovec piece = {text, sizeof(text)};
  msghdr packet = {.msg_iov = &piece,
                   .msg_iovlen = 1,
                   .msg_control = attached,
                   .msg_controllen = sizeof(attached)};
  const ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket_, &packet, MSG_CMSG_CLOEXEC));
  if (size <= 0) return std::nullopt;
  const cmsghdr* rights = CMSG_FIRSTHDR(&packet);
  if (rights == nullptr) return std::string(text + 1, size - 1);
  int stream = -1;
  std::memcpy(&stream, CMSG_DATA(rights), sizeof(stream));
  return std::make_unique<Connection>(stream);
}

}  // namespace weir::pipeline::session
