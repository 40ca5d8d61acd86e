#pragma once

// The private sockets between the Python package and its `weir session`. python/weir/_session.py
// has the other end.
//
// The session's standard input is a packet socket. It sends one greeting, a JSON object with
// `version` and perhaps `error`, and then reads orders:
//
//   order   := "C" with a stream socket attached, to answer requests on
//            | "F" handle, to free
//
// A stream carries a request and then its answer, in turn:
//
//   message := count:u64le  size:u64le * count  part * count
//
// The first part is a JSON object, and the others are the bytes of values.

#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "arrow/type_fwd.h"
#include "engine/pipeline/model/param.h"

namespace weir::pipeline::session {

struct Message {
  Param header = Param::Map();
  std::vector<std::shared_ptr<arrow::Buffer>> parts;

  // A field of `header`, or null.
  const Param& operator[](std::string_view key) const;
};

// Owns a stream socket. Not thread-safe.
class Connection {
 public:
  explicit Connection(int socket) : socket_(socket) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection();

  // Each fails once the caller has left.
  absl::StatusOr<Message> Receive();
  absl::Status Send(const Message& message);

  bool caller_left() const;

 private:
  const int socket_;
};

// Standard input, which it replaces with /dev/null so that no step reads or inherits it.
class Control {
 public:
  using Order = std::variant<std::unique_ptr<Connection>, std::string>;  // Or a handle to free.

  // InvalidArgument unless standard input is a packet socket.
  static absl::StatusOr<Control> Take();

  void Greet(const absl::Status& start) const;
  // Waits. Nothing means that the parent has ended.
  std::optional<Order> Next() const;

 private:
  explicit Control(int socket) : socket_(socket) {}

  int socket_;  // Open until the process ends.
};

}  // namespace weir::pipeline::session
