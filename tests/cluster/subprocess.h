#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/io/file.h"

namespace weir {

// A child process whose output is captured. It is killed on destruction, or if the test dies.
class Subprocess {
 public:
  Subprocess() = default;
  // `variables` are NAME=VALUE, and add to this process's own.
  explicit Subprocess(std::vector<std::string> argv, std::vector<std::string> variables = {});
  Subprocess(Subprocess&& other) noexcept;
  Subprocess& operator=(Subprocess&& other) noexcept;
  ~Subprocess();

  pid_t pid() const { return pid_; }
  bool IsRunning() const;

  // Does nothing after Wait().
  void Signal(int signal) const;
  // Returns the exit status, or 128 plus the signal that ended the process.
  int Wait();

  // What it has written so far.
  std::string Output() const;
  std::string Errors() const;

 private:
  pid_t pid_ = 0;
  int status_ = 0;
  File output_;
  File errors_;
};

// Polls `condition` for up to 20 s, and says whether it came true.
bool Eventually(absl::FunctionRef<bool()> condition);

// True if the process exists and has not exited.
bool IsAlive(pid_t pid);

}  // namespace weir
