#include "engine/io/file_system.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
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

  int descriptor() const { return file_.descriptor(); }

 private:
  File file_;
};

// Has the name PATH.open until it is closed.
class NewLocalFile final : public WritableFile {
 public:
  NewLocalFile(File file, std::string path) : file_(std::move(file)), path_(std::move(path)) {}
  ~NewLocalFile() override {
    if (!closed_) unlink(file_.path().c_str());
  }

  absl::Status Write(absl::Span<const std::string_view> pieces) override {
    return file_.WriteV(pieces);
  }

  absl::Status WriteFrom(const ReadableFile& source, int64_t offset, int64_t length) override {
    const auto* local = dynamic_cast<const LocalFile*>(&source);
    while (local != nullptr && length > 0) {
      const int64_t count = syscall(SYS_copy_file_range, local->descriptor(), &offset,
                                    file_.descriptor(), nullptr, length, 0);
      if (count <= 0) break;  // The plain copy then works, or names the cause.
      length -= count;
    }
    return WritableFile::WriteFrom(source, offset, length);
  }

  absl::Status Close() override {
    WEIR_RETURN_IF_ERROR(file_.Close());
    closed_ = std::rename(file_.path().c_str(), path_.c_str()) == 0;
    return closed_ ? absl::OkStatus() : FileError(errno, "finish writing", file_.path());
  }

 private:
  File file_;
  const std::string path_;
  bool closed_ = false;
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

  absl::StatusOr<std::vector<FolderEntry>> List(const std::string& folder) const override {
    std::vector<FolderEntry> entries;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      entries.push_back({.name = entry->path().filename()});
    }
    if (error) return FileError(error.value(), "list", folder);
    return entries;
  }

  absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) const override {
    // Without O_NONBLOCK, a file that has been replaced by a pipe would hang the task.
    WEIR_ASSIGN_OR_RETURN(File file, File::Open(path, O_RDONLY | O_NONBLOCK));
    return std::make_unique<LocalFile>(std::move(file));
  }

  absl::StatusOr<std::unique_ptr<WritableFile>> Create(const std::string& path) const override {
    WEIR_ASSIGN_OR_RETURN(File file, File::Create(path + ".open"));
    return std::make_unique<NewLocalFile>(std::move(file), path);
  }
};

std::map<std::string, const ObjectStore*>& ObjectStores() {
  static absl::NoDestructor<std::map<std::string, const ObjectStore*>> stores;
  return *stores;
}

}  // namespace

absl::Status WritableFile::WriteFrom(const ReadableFile& source, int64_t offset, int64_t length) {
  constexpr int64_t kChunkBytes = int64_t{8} << 20;
  std::string chunk;
  for (int64_t done = 0; done < length; done += std::ssize(chunk)) {
    chunk.resize(std::min(kChunkBytes, length - done));
    WEIR_ASSIGN_OR_RETURN(const size_t count,
                          source.ReadUpTo(offset + done, absl::MakeSpan(chunk)));
    if (count < chunk.size()) return absl::DataLossError("a file to be copied is cut short");
    WEIR_RETURN_IF_ERROR(Write({chunk}));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> FileSystem::ReadAll(const std::string& path) const {
  WEIR_ASSIGN_OR_RETURN(const std::unique_ptr<ReadableFile> file, Open(path));
  WEIR_ASSIGN_OR_RETURN(const FileInfo info, file->Stat());
  std::string data(static_cast<size_t>(info.size), '\0');
  WEIR_ASSIGN_OR_RETURN(const size_t count, file->ReadUpTo(0, absl::MakeSpan(data)));
  data.resize(count);
  return data;
}

absl::Status FileSystem::WriteAll(const std::string& path, std::string_view data) const {
  WEIR_ASSIGN_OR_RETURN(const std::unique_ptr<WritableFile> file, Create(path));
  WEIR_RETURN_IF_ERROR(file->Write({data}));
  return file->Close();
}

absl::StatusOr<std::string> ObjectStore::Tag(const std::string& path) const {
  return absl::UnimplementedError(absl::StrCat("the store of ", path, " does not tag its objects"));
}

void RegisterObjectStore(std::string scheme, const ObjectStore* store) {
  ObjectStores()[std::move(scheme)] = store;
}

const ObjectStore* ObjectStoreFor(std::string_view path) {
  const size_t end = path.find("://");
  if (end == std::string_view::npos) return nullptr;
  const auto found = ObjectStores().find(std::string(path.substr(0, end)));
  return found == ObjectStores().end() ? nullptr : found->second;
}

absl::StatusOr<const FileSystem*> FileSystemFor(std::string_view path) {
  if (const ObjectStore* store = ObjectStoreFor(path)) return store;
  if (const size_t end = path.find("://"); end < path.find('/')) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot use ", path, ": ", path.substr(0, end), ":// is not supported",
        path.starts_with("s3:") ? " in a program that does not link Weir's tables" : "",
        "; give a path on a local or mounted file system"));
  }
  static const absl::NoDestructor<LocalFileSystem> kLocal;
  return kLocal.get();
}

}  // namespace weir
