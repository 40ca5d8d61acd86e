#pragma once

// What every output on a local file system needs, however it is filled.

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/io/file.h"
#include "engine/storage/scratch_folder.h"

namespace weir {

// With its parents.
absl::Status MakeFolders(const std::filesystem::path& folder);

// ".NAME" and `ending`, for a file beside `destination`.
std::string HiddenName(const std::filesystem::path& destination, std::string_view ending);

// A folder beside an output, locked for as long as its driver lives. Destruction removes it, and
// the parents that were made for it if they are empty.
class StagingFolder {
 public:
  // Its name is `prefix` and random digits. `output` is for errors.
  static absl::StatusOr<std::unique_ptr<StagingFolder>> Create(const std::filesystem::path& parent,
                                                               std::string_view prefix,
                                                               std::string_view output);
  // Those whose driver has died. Destroying the result removes them.
  static std::vector<ScratchFolder> ClaimDead(const std::filesystem::path& parent,
                                              std::string_view prefix);

  StagingFolder() = default;
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder();

  const std::string& path() const { return folder_->path(); }

 private:
  absl::Status Make(const std::filesystem::path& parent, std::string_view prefix);

  std::vector<std::filesystem::path> made_parents_;
  std::optional<ScratchFolder> folder_;
  File driver_mark_;
};

// Makes commits to one destination take turns, so that each builds on the one before it.
class CommitLock {
 public:
  // Removes the file that a holder left when it died.
  static void ClearIfDead(const std::filesystem::path& destination);

  explicit CommitLock(const std::filesystem::path& destination);
  CommitLock(const CommitLock&) = delete;
  CommitLock& operator=(const CommitLock&) = delete;
  ~CommitLock();

 private:
  File file_;
};

}  // namespace weir
