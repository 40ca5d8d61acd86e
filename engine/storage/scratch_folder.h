#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"

namespace weir {

// A temporary folder, removed with all that it holds on destruction. Its owner keeps it locked
// with flock, so that others can tell when the owner has died without removing it.
class ScratchFolder {
 public:
  // Makes a folder with mode 0700 in `root`, and `root` itself if it is missing. An empty `root`
  // is $TMPDIR, or else /tmp.
  static absl::StatusOr<ScratchFolder> Create(std::string_view root);

  // Removes the folders that Create() made in `root` for this user, and whose owner has died.
  // Safe while other threads or processes call either function.
  static void RemoveAbandoned(std::string_view root);

  // The same for other kinds of folder, whose names are `prefix` and 16 random hex digits.
  // `parent` is absolute. A claimed folder belongs to the caller as if it had made it.
  static absl::StatusOr<ScratchFolder> CreateNamed(const std::string& parent,
                                                   std::string_view prefix, mode_t mode);
  static std::vector<ScratchFolder> ClaimAbandoned(const std::string& parent,
                                                   std::string_view prefix);

  ScratchFolder(ScratchFolder&& other) noexcept;
  ScratchFolder& operator=(ScratchFolder&& other) noexcept;
  ~ScratchFolder();

  // Absolute, without a trailing slash.
  const std::string& path() const { return path_; }

  // Unlocks the folder and leaves it on disk.
  void Abandon();

 private:
  ScratchFolder(std::string path, int lock);
  static absl::StatusOr<ScratchFolder> Lock(std::string path);

  std::string path_;
  int lock_ = -1;
};

}  // namespace weir
