#include "engine/io/file_system.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <filesystem>
#include <system_error>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "engine/io/file.h"
#include "serde/status.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

FileInfo ToFileInfo(const struct stat& raw) {
  FileInfo info{.size = raw.st_size};
  // Wraps for a time far in the future, which is harmless to a test of equality.
  __builtin_mul_overflow(raw.st_mtim.tv_sec, 1'000'000'000, &info.mtime_ns);
  __builtin_add_overflow(info.mtime_ns, raw.st_mtim.tv_nsec, &info.mtime_ns);
  if (S_ISREG(raw.st_mode)) info.kind = FileInfo::Kind::kFile;
  if (S_ISDIR(raw.st_mode)) info.kind = FileInfo::Kind::kFolder;
  return info;
}

class LocalFile final : public ReadableFile {
 public:
  explicit LocalFile(File file) : file_(std::move(file)) {}

  absl::StatusOr<size_t> ReadUpTo(int64_t offset, absl::Span<char> out) const override {
    return file_.ReadUpTo(offset, out);
  }

  absl::StatusOr<FileInfo> Stat() const override {
    struct stat raw{};
    if (fstat(file_.descriptor(), &raw) != 0) return FileError(errno, "examine", file_.path());
    return ToFileInfo(raw);
  }

 private:
  File file_;
};

class LocalFileSystem final : public FileSystem {
 public:
  absl::StatusOr<std::string> Absolute(const std::string& path) const override {
    std::error_code error;
    const fs::path absolute = fs::absolute(path, error);
    if (error) return FileError(error.value(), "locate", path);
    // ".." stays: after a symbolic link it does not cancel the name before it.
    fs::path tidy;
    for (const fs::path& name : absolute) {
      if (!name.empty() && name != ".") tidy /= name;
    }
    return tidy.string();
  }

  absl::StatusOr<FileInfo> Stat(const std::string& path) const override {
    struct stat raw{};
    if (stat(path.c_str(), &raw) == 0) return ToFileInfo(raw);
    return FileError(errno == ENOTDIR ? ENOENT : errno, "read", path);
  }

  absl::StatusOr<std::vector<std::string>> List(const std::string& folder) const override {
    std::vector<std::string> names;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      names.push_back(entry->path().filename());
    }
    if (error) return FileError(error.value(), "list", folder);
    return names;
  }

  absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) const override {
    // Without O_NONBLOCK, a file that has been replaced by a pipe would hang the task.
    WEIR_ASSIGN_OR_RETURN(File file, File::Open(path, O_RDONLY | O_NONBLOCK));
    return std::make_unique<LocalFile>(std::move(file));
  }
};

}  // namespace

absl::StatusOr<const FileSystem*> FileSystemFor(std::string_view path) {
  if (const size_t end = path.find("://"); end < path.find('/')) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot use ", path, ": ", path.substr(0, end),
                     ":// is not supported; give a path on a local or mounted file system"));
  }
  static const absl::NoDestructor<LocalFileSystem> kLocal;
  return kLocal.get();
}

}  // namespace weir
