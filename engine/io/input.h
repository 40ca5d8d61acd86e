#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/io/file_system.h"

namespace weir {

// A file as the driver saw it.
struct InputFile {
  std::string path;  // Absolute.
  int64_t size = 0;
  int64_t mtime_ns = 0;
};

struct Split {
  InputFile file;
  int64_t offset = 0;
  int64_t length = 0;
};

// The files that `pattern` names, sorted by path. It is a file, a folder (read recursively) or,
// if no such path exists, a glob with `*`, `**`, `?` and `[...]`. Folders and wildcards skip names
// that start with `_` or `.`. A missing path or a glob without a match is NotFound, and a pipe or a
// device is InvalidArgument. An empty folder has no files.
absl::StatusOr<std::vector<InputFile>> ListInput(std::string_view pattern);

// Cuts each file, in order, into the fewest near-equal splits of at most `split_bytes`. An empty
// file has none. REQUIRES: `split_bytes` > 0.
std::vector<Split> SplitFiles(absl::Span<const InputFile> files, int64_t split_bytes);

// An open input file. Each call fails with FailedPrecondition if it finds that the file is not
// the one that the driver saw.
class InputReader {
 public:
  static absl::StatusOr<InputReader> Open(const InputFile& file);

  // Fills `out`. REQUIRES: the range lies within the size that the driver saw.
  absl::Status ReadAt(int64_t offset, absl::Span<char> out) const;
  // Call after the last read, before trusting what was read.
  absl::Status CheckUnchanged() const;

  const InputFile& file() const { return file_; }
  const ReadableFile& source() const { return *source_; }

 private:
  InputReader(InputFile file, std::unique_ptr<ReadableFile> source);

  InputFile file_;
  std::unique_ptr<ReadableFile> source_;
};

}  // namespace weir
