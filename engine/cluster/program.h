#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "engine/io/file.h"
#include "engine/rpc/link.h"
#include "proto/wire.pb.h"

namespace weir {

// The running program as it travels to workers: its binary, libraries, data files, command line
// and flags, under one session id. Thread-safe.
class Program {
 public:
  // Opens the binary and `data_files` now, so that a later rebuild does not change what is sent.
  static absl::StatusOr<std::unique_ptr<Program>> Capture(
      const std::vector<std::string>& argv, const std::vector<std::string>& data_files);

  // Opens the session on the worker that said `hello`, sends the files that it lacks, and waits
  // until its executor has loaded.
  absl::Status Launch(const wire::Hello& hello, Link& link);

 private:
  struct Part {
    std::string path;
    wire::ProgramFile description;  // Has its digest and size once a worker has needed them.
    File file;
  };

  Program() = default;
  absl::Status Add(wire::ProgramFile::Role role, std::string name, std::string path);
  absl::StatusOr<wire::ProgramFile> Describe(Part& part);

  wire::Open open_;  // Without its files.
  std::vector<Part> parts_;
  absl::Mutex describe_mu_;
};

}  // namespace weir
