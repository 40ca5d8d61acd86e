#pragma once

// What a driver and a worker both need to know about the files of a program.

#include <string>

#include "absl/container/btree_map.h"
#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/io/file.h"

namespace weir {

// The shared libraries that this process has loaded, from name to absolute path. glibc's are left
// out: they work only with their own machine's loader.
absl::btree_map<std::string, std::string> LoadedLibraries();

// Passes all of `file` to `consume`, in chunks that suit the wire. Stops at its first error.
absl::Status ForEachChunk(const File& file, absl::FunctionRef<absl::Status(std::string)> consume);

// SHA-256, in lower-case hex.
absl::StatusOr<std::string> DigestOf(const File& file);

}  // namespace weir
