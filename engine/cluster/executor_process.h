#pragma once

#include <sys/types.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/plan/ids.h"
#include "engine/rpc/byte_stream.h"

namespace weir {

// How an executor process finds its bearings. The variable is set in its environment. Its standard
// error is at first the report file, so that the dynamic loader's complaints reach the user.
inline constexpr char kExecutorVariable[] = "WEIR_EXECUTOR_PROCESS";
inline constexpr int kExecutorSocket = 3;
inline constexpr int kExecutorSpareStderr = 4;  // The real one, until it swaps with the report.

// These reach a whole process group, and are the parent's to act on. An executor starts with them
// blocked, and follows its parent by watching its socket.
inline constexpr std::array kParentsSignals = {SIGINT, SIGTERM, SIGHUP};

//   report := kCulpritMark attempt '\n' text  |  whatever the loader wrote
inline constexpr char kCulpritMark[] = "weir attempt ";

struct ExecutorCommand {
  std::string binary;
  std::vector<std::string> argv;
  std::string library_folder;  // Searched first, if not empty.
  int standard_error = STDERR_FILENO;
};

struct ExecutorEnd {
  AttemptId culprit = 0;
  std::string report;
};

// The parent's side of one executor process. Not thread-safe, except for its stream.
class ExecutorProcess {
 public:
  // Does not wait for the program to load.
  static absl::StatusOr<std::unique_ptr<ExecutorProcess>> Spawn(const ExecutorCommand& command);
  ~ExecutorProcess();

  ByteStream* stream() { return stream_.get(); }

  // Kills the process unless it has ended, waits for it, and says why it ended. Call it once.
  ExecutorEnd Reap();

 private:
  ExecutorProcess() = default;

  pid_t pid_ = 0;
  std::unique_ptr<ByteStream> stream_;
  int report_ = -1;
};

}  // namespace weir
