#include "engine/pipeline/state/snapshot.h"

#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "engine/io/file.h"
#include "engine/io/file_system.h"
#include "engine/io/input.h"
#include "engine/io/manifest.h"
#include "engine/pipeline/state/thread_pool.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

namespace fs = std::filesystem;

int64_t Nanoseconds(const timespec& time) {
  // Wraps for a time far in the future, which is harmless to a test of equality.
  return static_cast<int64_t>((static_cast<uint64_t>(time.tv_sec) * 1'000'000'000) + time.tv_nsec);
}

Stamp ToStamp(const struct stat& info) {
  return {info.st_size, Nanoseconds(info.st_mtim), Nanoseconds(info.st_ctim),
          absl::StrCat(info.st_ino)};
}

std::string WithoutRunId(std::string name) {
  static const size_t kIdSize = NewRunId().size();
  if (!IsPartOfARun(name)) return name;
  const size_t stem_end = std::min(name.find('.', name.rfind('/') + 1), name.size());
  return name.erase(stem_end - kIdSize, kIdSize);
}

// For objects whose size a listing has told.
absl::Status AddTags(const ObjectStore& store, std::vector<SeenFile>& files) {
  return ParallelFor(files.size(), [&](size_t index) -> absl::Status {
    WEIR_ASSIGN_OR_RETURN(const std::string tag, store.Tag(files[index].path));
    files[index].stamp.identity = DigestOf(tag);
    return absl::OkStatus();
  });
}

absl::StatusOr<std::vector<SeenFile>> ListStored(const ObjectStore& store,
                                                 const std::string& folder) {
  WEIR_ASSIGN_OR_RETURN(const Manifest objects, store.ListAll(folder));
  std::vector<SeenFile> files;
  for (const auto& [name, size] : objects) {
    files.push_back({.path = absl::StrCat(folder, "/", name),
                     .name = WithoutRunId(name),
                     .stamp = {.size = size}});
  }
  WEIR_RETURN_IF_ERROR(AddTags(store, files));
  return files;
}

absl::StatusOr<std::vector<SeenFile>> ListLocal(const std::string& folder) {
  std::vector<SeenFile> files;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    SeenFile file = {.path = entry->path(),
                     .name = entry->path().native().substr(folder.size() + 1)};
    struct stat info{};
    if (lstat(file.path.c_str(), &info) != 0) return FileError(errno, "examine", file.path);
    if (S_ISDIR(info.st_mode)) continue;
    file.stamp = ToStamp(info);
    if (!S_ISREG(info.st_mode)) {
      std::error_code not_a_link;
      file.digest = DigestOfAll({"link", fs::read_symlink(file.path, not_a_link)});
    }
    files.push_back(std::move(file));
  }
  if (error) return FileError(error.value(), "list", folder);
  return files;
}

}  // namespace

absl::StatusOr<Stamp> StampOf(const std::string& path) {
  if (const ObjectStore* store = ObjectStoreFor(path)) {
    WEIR_ASSIGN_OR_RETURN(const FileInfo info, store->Stat(path));
    WEIR_ASSIGN_OR_RETURN(const std::string tag, store->Tag(path));
    return Stamp{.size = info.size, .identity = DigestOf(tag)};
  }
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return FileError(errno, "read", path);
  return ToStamp(info);
}

absl::StatusOr<Snapshot> Snapshot::OfInput(const std::string& pattern) {
  WEIR_ASSIGN_OR_RETURN(std::vector<InputFile> listed, ListInput(pattern));
  Snapshot snapshot;
  for (InputFile& file : listed) {
    const size_t slash = absl::FindLongestCommonPrefix(file.path, pattern).rfind('/');
    std::string name = WithoutRunId(file.path.substr(slash + 1));
    snapshot.files.push_back(
        {.path = std::move(file.path), .name = std::move(name), .stamp = {.size = file.size}});
  }
  const ObjectStore* store = ObjectStoreFor(pattern);
  if (store != nullptr) WEIR_RETURN_IF_ERROR(AddTags(*store, snapshot.files));
  for (SeenFile& file : snapshot.files) {
    if (store != nullptr) {
      file.digest = file.stamp.identity;
    } else {
      WEIR_ASSIGN_OR_RETURN(file.stamp, StampOf(file.path));
    }
  }
  return snapshot;
}

absl::StatusOr<Snapshot> Snapshot::OfProduct(const std::string& product) {
  const std::string path(absl::StripSuffix(product, "/"));
  WEIR_ASSIGN_OR_RETURN(const FileSystem* file_system, FileSystemFor(path));
  WEIR_ASSIGN_OR_RETURN(const FileInfo info, file_system->Stat(path));
  if (info.kind == FileInfo::Kind::kOther) {
    return absl::FailedPreconditionError(
        absl::StrCat(path, " is neither a file nor a folder; choose another path"));
  }
  if (info.kind == FileInfo::Kind::kFile) {
    WEIR_ASSIGN_OR_RETURN(Stamp stamp, StampOf(path));
    return Snapshot{.files = {{.path = path, .stamp = std::move(stamp)}}};
  }
  const ObjectStore* store = ObjectStoreFor(path);
  WEIR_ASSIGN_OR_RETURN(std::vector<SeenFile> files,
                        store != nullptr ? ListStored(*store, path) : ListLocal(path));
  std::ranges::sort(files, {}, &SeenFile::name);
  return Snapshot{.is_folder = true, .files = std::move(files)};
}

}  // namespace weir::pipeline
