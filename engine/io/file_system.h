#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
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

class ReadableFile {
 public:
  virtual ~ReadableFile() = default;

  // Returns the number of bytes read, which is below `out.size()` only at the end of the file.
  virtual absl::StatusOr<size_t> ReadUpTo(int64_t offset, absl::Span<char> out) const = 0;
  // Describes the file as it is now.
  virtual absl::StatusOr<FileInfo> Stat() const = 0;
};

// Where input comes from. Follows symbolic links. A missing path is NotFound. Thread-safe.
class FileSystem {
 public:
  virtual ~FileSystem() = default;

  // A spelling of `path` that does not depend on the working folder.
  virtual absl::StatusOr<std::string> Absolute(const std::string& path) const = 0;
  virtual absl::StatusOr<FileInfo> Stat(const std::string& path) const = 0;
  // The names in `folder`, in any order.
  virtual absl::StatusOr<std::vector<std::string>> List(const std::string& folder) const = 0;
  virtual absl::StatusOr<std::unique_ptr<ReadableFile>> Open(const std::string& path) const = 0;
};

// The file system that holds `path`, which lives as long as the process. A URL is refused.
absl::StatusOr<const FileSystem*> FileSystemFor(std::string_view path);

}  // namespace weir
