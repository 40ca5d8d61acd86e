#include "engine/io/line_reader.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir {
namespace {

// Small enough to still be in the L2 cache when the lines are used.
constexpr size_t kBufferBytes = size_t{128} << 10;
// Read beyond a split's end, so that its last line seldom needs a read of its own.
constexpr int64_t kOverhangBytes = 1024;

constexpr std::string_view kUtf8Mark = "\xEF\xBB\xBF";

absl::Status CheckIsText(std::string_view head, std::string_view path) {
  const auto refuse = [path](std::string_view kind, std::string_view cure) {
    return absl::InvalidArgumentError(
        absl::StrCat("cannot read lines from ", path, ": it is ", kind, "; ", cure));
  };
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    return refuse("UTF-16 text", "convert it with `iconv -f UTF-16 -t UTF-8`");
  }
  if (head.starts_with("\x1F\x8B"))
    return refuse("compressed with gzip", "unpack it with `gunzip`");
  if (head.starts_with("\x28\xB5\x2F\xFD")) {
    return refuse("compressed with zstd", "unpack it with `unzstd`");
  }
  return absl::OkStatus();
}

const char* FindLineFeed(const char* begin, const char* end) {
  return static_cast<const char*>(std::memchr(begin, '\n', static_cast<size_t>(end - begin)));
}

}  // namespace

absl::Status LineReader::Open(const Split& split) {
  WEIR_ASSIGN_OR_RETURN(input_, InputReader::Open(split.file));
  // Every split checks, or the others would hand the user's function garbage.
  std::array<char, 4> magic{};
  const size_t magic_size = std::min(magic.size(), static_cast<size_t>(split.file.size));
  WEIR_RETURN_IF_ERROR(input_->ReadAt(0, absl::MakeSpan(magic.data(), magic_size)));
  const std::string_view head(magic.data(), magic_size);
  WEIR_RETURN_IF_ERROR(CheckIsText(head, split.file.path));

  if (capacity_ != kBufferBytes) {
    buffer_ = std::make_unique_for_overwrite<char[]>(kBufferBytes);
    capacity_ = kBufferBytes;
  }
  next_ = filled_ = 0;
  // Line starts are counted from after the mark, which belongs to no split.
  const int64_t text_start = head.starts_with(kUtf8Mark) ? std::ssize(kUtf8Mark) : 0;
  split_end_ = std::min(split.offset + split.length, split.file.size);
  if (split.offset <= text_start) {
    buffer_offset_ = text_start;
    return absl::OkStatus();
  }
  buffer_offset_ = split.offset - 1;
  return SkipToFirstLine();
}

// Stops at the split's end, so the splits inside one huge line read it only once between them.
absl::Status LineReader::SkipToFirstLine() {
  while (FileOffset(next_) < split_end_) {
    WEIR_RETURN_IF_ERROR(Refill());
    if (const char* feed = FindLineFeed(buffer_.get(), buffer_.get() + filled_)) {
      next_ = static_cast<size_t>(feed - buffer_.get()) + 1;
      break;
    }
    next_ = filled_;
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> LineReader::Read(absl::Span<std::string_view> out) {
  while (FileOffset(next_) < split_end_) {
    if (const size_t count = TakeWholeLines(out); count > 0) return count;
    if (filled_ - next_ > max_line_bytes_) return LineTooLong();
    if (FileOffset(filled_) == input_->file().size) {
      out[0] = std::string_view(buffer_.get() + next_, filled_ - next_);
      next_ = filled_;
      return 1;
    }
    WEIR_RETURN_IF_ERROR(Refill());
  }
  WEIR_RETURN_IF_ERROR(input_->CheckUnchanged());
  return 0;
}

size_t LineReader::TakeWholeLines(absl::Span<std::string_view> out) {
  const char* const begin = buffer_.get();
  const char* const end = begin + filled_;
  const char* const starts_end =
      begin + std::min(filled_, static_cast<size_t>(split_end_ - buffer_offset_));
  const char* line = begin + next_;
  size_t count = 0;
  while (count < out.size() && line < starts_end) {
    const char* feed = FindLineFeed(line, end);
    if (feed == nullptr) break;
    auto size = static_cast<size_t>(feed - line);
    if (size > max_line_bytes_) break;
    if (size > 0 && feed[-1] == '\r') --size;
    out[count++] = std::string_view(line, size);
    line = feed + 1;
  }
  next_ = static_cast<size_t>(line - begin);
  return count;
}

// Moves the unfinished line to the front and reads on. Each round doubles what is held of a long
// line, so rescanning and copying it take linear time in all.
absl::Status LineReader::Refill() {
  const size_t kept = filled_ - next_;
  const size_t longest = max_line_bytes_ + 1;
  if (const size_t needed = std::min(2 * kept, longest); needed > capacity_) {
    auto larger = std::make_unique_for_overwrite<char[]>(needed);
    std::memcpy(larger.get(), buffer_.get() + next_, kept);
    buffer_ = std::move(larger);
    capacity_ = needed;
  } else {
    std::memmove(buffer_.get(), buffer_.get() + next_, kept);
  }
  buffer_offset_ = FileOffset(next_);
  next_ = 0;

  const int64_t offset = FileOffset(kept);
  const int64_t wanted = std::max(split_end_ - offset, static_cast<int64_t>(kept)) + kOverhangBytes;
  const size_t count = std::min(
      capacity_ - kept, static_cast<size_t>(std::min(wanted, input_->file().size - offset)));
  filled_ = kept + count;
  return input_->ReadAt(offset, absl::MakeSpan(buffer_.get() + kept, count));
}

absl::Status LineReader::LineTooLong() const {
  WEIR_ASSIGN_OR_RETURN(const int64_t number, LineNumberAt(FileOffset(next_)));
  return absl::InvalidArgumentError(
      absl::StrCat(input_->file().path, ":", number, ": the line is longer than the limit of ",
                   max_line_bytes_, " bytes; check that the file is text with LF or CRLF endings"));
}

absl::StatusOr<int64_t> LineReader::LineNumber(std::string_view line) const {
  const size_t index =
      reinterpret_cast<uintptr_t>(line.data()) - reinterpret_cast<uintptr_t>(buffer_.get());
  if (index >= filled_) return absl::InvalidArgumentError("the line is not from the last Read()");
  return LineNumberAt(FileOffset(index));
}

absl::StatusOr<int64_t> LineReader::LineNumberAt(int64_t offset) const {
  int64_t number = 1;
  std::string chunk;
  for (int64_t done = 0; done < offset; done += std::ssize(chunk)) {
    chunk.resize(std::min(kBufferBytes, static_cast<size_t>(offset - done)));
    WEIR_RETURN_IF_ERROR(input_->ReadAt(done, absl::MakeSpan(chunk)));
    number += std::ranges::count(chunk, '\n');
  }
  return number;
}

}  // namespace weir
