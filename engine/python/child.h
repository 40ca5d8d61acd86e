#pragma once

// A Python process that runs python/weir/_child, and the messages that pass over its socket.
//
//   message := size:u64le[4] verb name detail payload

#include <sys/types.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "arrow/type_fwd.h"

namespace weir::python {

struct Message {
  std::string verb;
  std::string name;
  std::string detail;
  std::shared_ptr<arrow::Buffer> payload;  // Aligned for Arrow, and never null.
};

// The kernel kills it, and the processes that it started, when this process ends in any way.
// Its standard output goes to standard error. Not thread-safe.
class Child {
 public:
  // `interpreter` is a path, or a name to find on PATH.
  static absl::StatusOr<std::unique_ptr<Child>> Start(const std::string& interpreter);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  // Both block. If the process has ended, the error says how.
  absl::Status Send(std::string_view verb, std::string_view name, std::string_view detail,
                    absl::Span<const std::string_view> payload);
  absl::StatusOr<Message> Receive();
  // A wait asks `check` now and then, and ends with its error.
  void Watch(std::function<absl::Status()> check) { check_ = std::move(check); }

  bool HasEnded();
  // Asks the process to run its exit handlers and end.
  void Dismiss() const;
  void AwaitEnd(absl::Time deadline);

 private:
  explicit Child(std::string interpreter) : interpreter_(std::move(interpreter)) {}

  absl::Status Read(char* to, size_t size);
  // After a transfer has returned `result` and moved no byte. Ok if it is worth another try.
  absl::Status Stalled(ssize_t result);

  const std::string interpreter_;
  pid_t pid_ = 0;
  int socket_ = -1;
  int lifeline_ = -1;
  bool has_spoken_ = false;
  std::optional<std::string> end_;  // How it ended.
  std::function<absl::Status()> check_;
};

}  // namespace weir::python
