#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"

namespace weir {

// An open local file. Calls resume after signals and short transfers, and errors name the path
// and the cause. Reads are thread-safe; writes are not. Child processes do not inherit it.
class File {
 public:
  // NotFound if it is missing.
  static absl::StatusOr<File> OpenForRead(std::string path);
  // Makes a new file to write and read. AlreadyExists if there is one.
  static absl::StatusOr<File> Create(std::string path);
  // `flags` are those of open(2).
  static absl::StatusOr<File> Open(std::string path, int flags);

  File() = default;
  File(File&& other) noexcept;
  File& operator=(File&& other) noexcept;
  ~File();

  // Fills `out`. DataLoss if the file ends first.
  absl::Status ReadAt(int64_t offset, absl::Span<char> out) const;
  // Returns the number of bytes read, which is below `out.size()` only at the end of the file.
  absl::StatusOr<size_t> ReadUpTo(int64_t offset, absl::Span<char> out) const;

  // Both append, unbuffered. ResourceExhausted if the disk is full.
  absl::Status Write(std::string_view data);
  absl::Status WriteV(absl::Span<const std::string_view> pieces);

  absl::StatusOr<int64_t> Size() const;

  // Writers must call this: a network file system may report a failed write only here.
  absl::Status Close();

  bool is_open() const { return descriptor_ >= 0; }
  int descriptor() const { return descriptor_; }
  const std::string& path() const { return path_; }

 private:
  File(std::string path, int descriptor);

  std::string path_;
  int descriptor_ = -1;
};

// "cannot ACTION PATH: CAUSE" for the errno value `error`, with a cure where one is known.
absl::Status FileError(int error, std::string_view action, std::string_view path);

// The whole of a regular file.
absl::StatusOr<std::string> ReadFile(std::string path);
// Makes or overwrites a file, not atomically.
absl::Status WriteFile(std::string path, std::string_view data);

}  // namespace weir
