#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace weir {

struct FileInfo {
  enum class Kind : uint8_t { kFile, kFolder, kOther };
  Kind kind = Kind::kOther;
  int64_t size = 0;
  int64_t mtime_ns = 0;
};

struct FolderEntry {
  std::string name;
  std::optional<FileInfo> info;  // Set where the listing tells it for free.
};

class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  // Returns the number of bytes read, which is below `out.size()` only at the end of the file.
  virtual absl::StatusOr<size_t> ReadUpTo(int64_t offset, absl::Span<char> out) const = 0;
  // Describes the file as it is now.
  virtual absl::StatusOr<FileInfo> Stat() const = 0;
};

// A file that appears, whole, when Close() succeeds. Destroying it before that leaves nothing.
// Not thread-safe.
class WritableFile {
 public:
  virtual ~WritableFile() = default;

  // Unbuffered.
  virtual absl::Status Write(absl::Span<const std::string_view> pieces) = 0;
  virtual absl::Status WriteFrom(const ReadableFile& source, int64_t offset, int64_t length);
  virtual absl::Status Close() = 0;
};

// Where files are. Follows symbolic links. A missing path is NotFound. Thread-safe.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // A spelling of `path` that does not depend on the working folder.
  virtual absl::StatusOr<std::string> Absolute(const std::string& path) const = 0;
  virtual absl::StatusOr<FileInfo> Stat(const std::string& path) const = 0;
  // In any order.
  virtual absl::StatusOr<std::vector<FolderEntry>> List(const std::string& folder) const = 0;
  virtual absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) const = 0;
  virtual absl::StatusOr<std::unique_ptr<WritableFile>> Create(const std::string& path) const = 0;

  absl::StatusOr<std::string> ReadAll(const std::string& path) const;
  absl::Status WriteAll(const std::string& path, std::string_view data) const;
};

// A file system without renames or locks, whose paths are SCHEME://BUCKET/KEY.
class ObjectStore : public FileSystem {
 public:
  // The size of each object at any depth below `folder`, by its path from there.
  virtual absl::StatusOr<std::map<std::string, int64_t>> ListAll(
      const std::string& folder) const = 0;
  // A text that differs whenever the object's content does: its ETag.
  virtual absl::StatusOr<std::string> Tag(const std::string& path) const;
  virtual absl::Status Copy(const std::string& from, const std::string& to, int64_t size) const = 0;
  virtual absl::Status Remove(const std::string& path) const = 0;
  // With all that it holds.
  virtual absl::Status RemoveFolder(const std::string& folder) const = 0;
};

// Call during static initialisation. `store` lives as long as the process.
void RegisterObjectStore(std::string scheme, const ObjectStore* store);
// Null unless `path` is a URL of a registered scheme.
const ObjectStore* ObjectStoreFor(std::string_view path);

// The file system that holds `path`, which lives as long as the process.
absl::StatusOr<const FileSystem*> FileSystemFor(std::string_view path);

}  // namespace weir
