#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/io/input.h"

namespace weir {

// Reads the lines that start in a split, so the splits of a file give each line exactly once.
// A line ends with LF, CRLF or the end of the file, and comes without its ending. A UTF-8 byte
// order mark is dropped. Reuse a reader across splits: it keeps its buffer. Not thread-safe.
class LineReader {
 public:
  static constexpr size_t kMaxLineBytes = size_t{1} << 30;

  // A line that is longer than `max_line_bytes`, not counting its LF, is an error.
  explicit LineReader(size_t max_line_bytes = kMaxLineBytes) : max_line_bytes_(max_line_bytes) {}

  // Leaves the previous split. Refuses a file that has changed, is compressed or is UTF-16.
  absl::Status Open(const Split& split);

  // Puts the next lines at the front of `out` and returns their number: 0 only at the end of the
  // split, once the file has proved unchanged. The views are valid until the next Read() or
  // Open(). REQUIRES: Open() succeeded, no Read() has failed since, and `out` is not empty.
  absl::StatusOr<size_t> Read(absl::Span<std::string_view> out);

  // The number in its file, from 1, of a `line` from the last Read(). Slow: it rereads the file.
  absl::StatusOr<int64_t> LineNumber(std::string_view line) const;

 private:
  absl::Status SkipToFirstLine();
  size_t TakeWholeLines(absl::Span<std::string_view> out);
  absl::Status Refill();
  absl::Status LineTooLong() const;
  absl::StatusOr<int64_t> LineNumberAt(int64_t offset) const;
  int64_t FileOffset(size_t index) const { return buffer_offset_ + static_cast<int64_t>(index); }

  size_t max_line_bytes_;
  std::optional<InputReader> input_;
  int64_t split_end_ = 0;

  std::unique_ptr<char[]> buffer_;
  size_t capacity_ = 0;
  int64_t buffer_offset_ = 0;  // Where in the file the buffer starts.
  size_t next_ = 0;            // Where in the buffer the next line starts.
  size_t filled_ = 0;
};

}  // namespace weir
