#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/io/file.h"

namespace weir::ledger {

// The folder that jobs' files lie in. The kernel resolves each path beneath it, so neither a
// symbolic link nor a race leads out. Thread-safe.
//
// `home` is a user's folder in the root, which is then the boundary, or empty for the whole root.
// A path that is not allowed is InvalidArgument.
class Root {
 public:
  enum class Access : uint8_t { kRead, kWrite, kCreate };

  struct Opened {
    File file;
    std::string path;  // From the home, with no link in it.
  };

  // No job may name one of `secrets`, or anything inside one.
  static absl::StatusOr<Root> Open(const std::string& folder,
                                   const std::vector<std::string>& secrets);

  absl::Status MakeHome(const std::string& home) const;

  // `path` as a path from the home. It may be absolute.
  absl::StatusOr<std::string> Relative(const std::string& home, const std::string& path) const;

  // Opens a regular file. kCreate makes it and its folders if they are missing, durably.
  absl::StatusOr<Opened> OpenFile(const std::string& home, const std::string& path,
                                  Access access) const;
  // A missing file is no error.
  absl::Status Remove(const std::string& home, const std::string& path) const;

 private:
  struct Place;

  absl::StatusOr<Place> Find(const std::string& home, const std::string& path, int flags) const;
  absl::Status Create(const std::string& home, const std::string& path) const;

  File folder_;
  std::string given_path_;
  std::string real_path_;
  std::vector<std::string> secrets_;
};

// Makes a file's bytes, or a folder's entries, outlast a loss of power.
absl::Status Sync(const File& file);
absl::Status SyncFolder(const std::string& path);

bool IsSameFile(int descriptor, int other);

}  // namespace weir::ledger
