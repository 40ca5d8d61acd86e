#include "engine/io/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr size_t kPiecesPerCall = 256;

std::string_view Cure(int error) {
  switch (error) {
    case ENOSPC:
    case EDQUOT:
      return "; the disk is full: free some space, or use a folder on another disk";
    case EMFILE:
      return "; raise the limit with `ulimit -n`";
    default:
      return "";
  }
}

}  // namespace

absl::Status FileError(int error, std::string_view action, std::string_view path) {
  return {absl::ErrnoToStatusCode(error),
          absl::StrCat("cannot ", action, " ", path, ": ", std::generic_category().message(error),
                       Cure(error))};
}

absl::StatusOr<File> File::OpenForRead(std::string path) { return Open(std::move(path), O_RDONLY); }

absl::StatusOr<File> File::Create(std::string path) {
  return Open(std::move(path), O_RDWR | O_CREAT | O_EXCL);
}

absl::StatusOr<File> File::Open(std::string path, int flags) {
  const int descriptor = TEMP_FAILURE_RETRY(open(path.c_str(), flags | O_CLOEXEC, 0666));
  if (descriptor < 0) return FileError(errno, (flags & O_CREAT) != 0 ? "create" : "open", path);
  return File(std::move(path), descriptor);
}

File::File(std::string path, int descriptor) : path_(std::move(path)), descriptor_(descriptor) {}

File::File(File&& other) noexcept
    : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}

File& File::operator=(File&& other) noexcept {
  File taken(std::move(other));
  std::swap(path_, taken.path_);
  std::swap(descriptor_, taken.descriptor_);
  return *this;
}

File::~File() {
  if (is_open()) close(descriptor_);
}

absl::Status File::ReadAt(int64_t offset, absl::Span<char> out) const {
  WEIR_ASSIGN_OR_RETURN(const size_t count, ReadUpTo(offset, out));
  if (count == out.size()) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(path_, " is cut short: it has ", count, " of the ",
                                          out.size(), " bytes expected at offset ", offset));
}

absl::StatusOr<size_t> File::ReadUpTo(int64_t offset, absl::Span<char> out) const {
  size_t done = 0;
  while (done < out.size()) {
    const ssize_t count = TEMP_FAILURE_RETRY(pread(
        descriptor_, out.data() + done, out.size() - done, offset + static_cast<int64_t>(done)));
    if (count < 0) return FileError(errno, "read", path_);
    if (count == 0) break;
    done += static_cast<size_t>(count);
  }
  return done;
}

absl::Status File::Write(std::string_view data) { return WriteV({data}); }

absl::Status File::WriteV(absl::Span<const std::string_view> pieces) {
  size_t written = 0;  // Counted from the start of `pieces`.
  while (true) {
    while (!pieces.empty() && written >= pieces.front().size()) {
      written -= pieces.front().size();
      pieces.remove_prefix(1);
    }
    if (pieces.empty()) return absl::OkStatus();

    std::array<iovec, kPiecesPerCall> vectors;
    int used = 0;
    for (std::string_view piece : pieces.subspan(0, kPiecesPerCall)) {
      if (used == 0) piece.remove_prefix(written);
      vectors[used++] = {.iov_base = const_cast<char*>(piece.data()), .iov_len = piece.size()};
    }
    const ssize_t count = TEMP_FAILURE_RETRY(writev(descriptor_, vectors.data(), used));
    if (count < 0) return FileError(errno, "write", path_);
    written += static_cast<size_t>(count);
  }
}

absl::StatusOr<int64_t> File::Size() const {
  struct stat info{};
  if (fstat(descriptor_, &info) != 0) return FileError(errno, "examine", path_);
  return info.st_size;
}

absl::Status File::Close() {
  if (is_open() && close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) {
    return FileError(errno, "finish writing", path_);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadFile(std::string path) {
  WEIR_ASSIGN_OR_RETURN(const File file, File::OpenForRead(std::move(path)));
  WEIR_ASSIGN_OR_RETURN(const int64_t size, file.Size());
  std::string data(static_cast<size_t>(size), '\0');
  WEIR_RETURN_IF_ERROR(file.ReadAt(0, absl::MakeSpan(data)));
  return data;
}

absl::Status WriteFile(std::string path, std::string_view data) {
  WEIR_ASSIGN_OR_RETURN(File file, File::Open(std::move(path), O_WRONLY | O_CREAT | O_TRUNC));
  WEIR_RETURN_IF_ERROR(file.Write(data));
  return file.Close();
}

}  // namespace weir
