#include "engine/io/destination.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <cstdio>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/io/file.h"
#include "engine/io/file_system.h"
#include "engine/io/input.h"
#include "serde/status.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

// How often to start again when another run replaces the destination under us.
constexpr int kTries = 100;

absl::Status CheckHoldsOnlyOwnFiles(const fs::path& folder) {
  WEIR_ASSIGN_OR_RETURN(const Manifest own, ReadManifest(folder));
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().lexically_relative(folder);
    struct stat info{};
    if (lstat(entry->path().c_str(), &info) != 0)
      return FileError(errno, "examine", entry->path().native());
    if (S_ISDIR(info.st_mode) && name.contains('=')) continue;
    if (name == kSuccessName && S_ISREG(info.st_mode) &&
        IsManifest(ReadFile(entry->path()).value_or("")))
      continue;
    WEIR_RETURN_IF_ERROR(
        CheckIsOwnFile(folder.native(), own, name, S_ISREG(info.st_mode) ? info.st_size : -1));
  }
  return error ? FileError(error.value(), "list", folder.native()) : absl::OkStatus();
}

// Compares identities and not names, which bind mounts and symbolic links would defeat.
bool IsWithin(const fs::path& path, const fs::path& folder) {
  std::error_code error;
  for (fs::path level = fs::canonical(path, error); level.has_relative_path();
       level = level.parent_path()) {
    if (fs::equivalent(level, folder, error)) return true;
  }
  return false;
}

absl::Status CheckHoldsNoInput(const fs::path& folder, const std::string& pattern) {
  if (ObjectStoreFor(pattern) != nullptr) return absl::OkStatus();
  absl::StatusOr<std::vector<InputFile>> files = ListInput(pattern);
  if (absl::IsNotFound(files.status())) return absl::OkStatus();
  if (!files.ok()) return files.status();
  files->insert(files->begin(), {.path = pattern});  // It may be an empty folder.
  for (const InputFile& file : *files) {
    if (IsWithin(file.path, folder)) return RefuseOwnInput(folder.native(), file.path);
  }
  return absl::OkStatus();
}

bool IsMountPoint(const fs::path& folder) {
  struct statx info{};
  return statx(AT_FDCWD, folder.c_str(), 0, 0, &info) == 0 &&
         (info.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

absl::Status CheckExisting(const fs::path& destination, const struct stat& info,
                           absl::Span<const std::string> inputs) {
  for (const std::string& pattern : inputs) {
    WEIR_RETURN_IF_ERROR(CheckHoldsNoInput(destination, pattern));
  }
  if (!S_ISDIR(info.st_mode)) {
    return RefuseOutput(destination.native(),
                        absl::StrCat("it is ", S_ISLNK(info.st_mode) ? "a broken link" : "a file",
                                     ", and the output is a folder of parts; choose another path"));
  }
  std::error_code error;
  if (IsMountPoint(destination) || fs::equivalent(destination, ".", error)) {
    return RefuseOutput(destination.native(),
                        "the output replaces its folder whole, and this is a mount point "
                        "or the working folder; name a new folder inside it");
  }
  return CheckHoldsOnlyOwnFiles(destination);
}

// Returns 0 or an errno value, as do the next two.
int Rename(const fs::path& from, const fs::path& to, unsigned flags = 0) {
  return renameat2(AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags) == 0 ? 0 : errno;
}

int ReplaceInTwoSteps(const fs::path& result, const fs::path& destination, const fs::path& aside) {
  std::error_code ignored;
  fs::remove_all(aside, ignored);
  if (const int error = Rename(destination, aside); error != 0) return error;
  const int error = Rename(result, destination);
  if (error != 0) Rename(aside, destination);
  return error;
}

int TrySwapIn(const fs::path& result, const fs::path& destination, const fs::path& aside) {
  int error = Rename(result, destination);
  if (error != ENOTEMPTY && error != EEXIST) return error;
  error = Rename(result, destination, RENAME_EXCHANGE);
  if (error != EINVAL && error != ENOSYS && error != EOPNOTSUPP) return error;
  return ReplaceInTwoSteps(result, destination, aside);
}

}  // namespace

absl::StatusOr<Manifest> ReadManifest(const fs::path& folder) {
  std::error_code error;
  if (!fs::is_regular_file(folder / kSuccessName, error)) return Manifest();
  const std::string text = ReadFile(folder / kSuccessName).value_or("");
  return IsManifest(text) ? DecodeManifest(text, folder.native()) : Manifest();
}

absl::Status CheckFileReplaceable(const fs::path& destination,
                                  absl::Span<const std::string> inputs) {
  struct stat info{};
  if (lstat(destination.c_str(), &info) != 0) {
    return errno == ENOENT ? absl::OkStatus() : FileError(errno, "write to", destination.native());
  }
  if (!S_ISREG(info.st_mode)) {
    return RefuseOutput(
        destination.native(),
        S_ISDIR(info.st_mode) ? kFolderForFile : "it is not a regular file; choose another path");
  }
  for (const std::string& pattern : inputs) {
    WEIR_RETURN_IF_ERROR(CheckHoldsNoInput(destination, pattern));
  }
  return absl::OkStatus();
}

absl::StatusOr<fs::path> ResolveDestination(std::string_view destination) {
  if (destination.empty()) return absl::InvalidArgumentError("the output path is empty");
  WEIR_ASSIGN_OR_RETURN(const FileSystem* file_system, FileSystemFor(destination));
  WEIR_ASSIGN_OR_RETURN(fs::path path, file_system->Absolute(std::string(destination)));
  // "missing/../link" needs a second pass, as links are resolved only up to a missing name.
  for (int passes = 0, failures = 0; passes < 2;) {
    std::error_code error;
    fs::path resolved = fs::weakly_canonical(path, error);
    // Another run's commit may move the folder aside while it is being resolved.
    if (error.value() == ENOENT && ++failures < kTries) continue;
    if (error) return FileError(error.value(), "write to", destination);
    path = std::move(resolved);
    ++passes;
  }
  return path.has_filename() ? path : path.parent_path();
}

absl::Status CheckReplaceable(const fs::path& destination, absl::Span<const std::string> inputs) {
  absl::Status status;
  struct stat checked{};
  // A refusal counts only if the folder is still the one that was checked.
  for (int tries = 0; tries < kTries; ++tries) {
    struct stat info{};
    if (lstat(destination.c_str(), &info) != 0) {
      return errno == ENOENT ? absl::OkStatus()
                             : FileError(errno, "write to", destination.native());
    }
    if (tries > 0 && info.st_ino == checked.st_ino &&
        info.st_ctim.tv_nsec == checked.st_ctim.tv_nsec) {
      break;
    }
    checked = info;
    status = CheckExisting(destination, info, inputs);
    if (status.ok()) break;
  }
  return status;
}

absl::Status SwapIn(const fs::path& result, const fs::path& destination, const fs::path& aside) {
  int error = 0;
  for (int tries = 0; tries < kTries; ++tries) {
    error = TrySwapIn(result, destination, aside);
    if (error != ENOENT && error != ENOTEMPTY && error != EEXIST) break;
  }
  return error == 0 ? absl::OkStatus() : FileError(error, "replace", destination.native());
}

}  // namespace weir
