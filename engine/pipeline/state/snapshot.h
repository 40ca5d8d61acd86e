#pragma once

// Files as they were at one moment, without their content.

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/state/digest.h"

namespace weir::pipeline {

// Changes whenever a file is written or replaced.
struct Stamp {
  int64_t size = 0;
  int64_t mtime_ns = 0;
  int64_t ctime_ns = 0;  // Zero in an object store, as is the time above.
  std::string identity;  // The inode, or a digest of the ETag.

  bool operator==(const Stamp&) const = default;
};

absl::StatusOr<Stamp> StampOf(const std::string& path);

struct SeenFile {
  std::string path;
  std::string name;  // Within its folder or glob, and with no run's id.
  Stamp stamp;
  Digest digest;  // Set if it is known without reading.

  bool operator==(const SeenFile&) const = default;
};

struct Snapshot {
  // The files that a step would read for `pattern`. An object's ETag stands for its content.
  static absl::StatusOr<Snapshot> OfInput(const std::string& pattern);
  // All that replacing `path` would remove. NotFound if there is nothing.
  static absl::StatusOr<Snapshot> OfProduct(const std::string& path);

  bool is_folder = false;
  std::vector<SeenFile> files;

  bool operator==(const Snapshot&) const = default;
};

}  // namespace weir::pipeline
