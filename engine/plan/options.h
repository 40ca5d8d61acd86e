#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace weir {

enum class CodecChoice : uint8_t { kRegistered, kReflective };

struct Compression {
  enum class Mode : uint8_t { kAuto, kNone, kZstd };
  Mode mode = Mode::kAuto;
  int level = 1;
};

// How a program's jobs run. Each field is also a flag and a WEIR_* variable.
struct Options {
  std::vector<std::string> workers;  // HOST:PORT. None means an embedded run.
  int slots = 0;                     // Embedded tasks at a time. 0 takes the CPU limit.
  int64_t memory = 0;                // Embedded budget in bytes. 0 takes 60% of the memory limit.
  std::string scratch;               // Empty takes the system's folder for temporary files.
  CodecChoice codec = CodecChoice::kRegistered;
  bool registration_required = false;
  Compression compression;
  std::string credentials;         // Empty takes the folder in the user's configuration.
  std::string report;              // Where to write the report, if anywhere: .json or .html.
  std::string ui;                  // HOST:PORT of the driver's web page, if any.
  std::vector<std::string> files;  // Copied into each executor's working folder on a worker.
  bool in_process = false;         // Runs tasks on threads of this process.
  bool in_memory = false;          // Also writes no scratch file: a job that does not fit fails.
  int64_t max_result_size = int64_t{1} << 30;  // Bytes that one action may bring to the driver.
};

}  // namespace weir
