#pragma once

#include <string>

#include "absl/container/btree_map.h"
#include "absl/status/statusor.h"
#include "engine/rpc/link.h"
#include "proto/wire.pb.h"
#include "worker/file_cache.h"

namespace weir {

// The paths of a program that is ready to run.
struct Installation {
  std::string binary;
  std::string library_folder;
  std::string working_folder;  // Holds the data files.
  std::string scratch_folder;  // Empty.
};

// Lays out the files of `open` in the empty `folder`, and asks the driver for those that `cache`
// lacks. Adds `own_libraries`, which maps names to paths. No name from the wire leads out of
// `folder`, and each file is checked against its digest.
absl::StatusOr<Installation> InstallProgram(
    const wire::Open& open, const std::string& folder,
    const absl::btree_map<std::string, std::string>& own_libraries, FileCache& cache, Link& driver);

}  // namespace weir
