#include <fcntl.h>

#include <cerrno>
#include <cstdint>
#include <utility>

#include "engine/io/file.h"
#include "engine/pipeline/state/lock.h"
#include "serde/status.h"

// Each record is one byte of an empty file, so one descriptor locks any number of them.
namespace weir::pipeline {
namespace {

// The kernel's time grows with the square of the ranges, so a larger run takes the whole file.
constexpr size_t kMostRanges = 500;
constexpr size_t kOffsetDigits = 15;

class LocalLock final : public Lock {
 public:
  LocalLock(File file, std::vector<Digest> records)
      : file_(std::move(file)), records_(std::move(records)) {}
  // Closing is not enough while a child that has not yet called exec has the file too.
  ~LocalLock() override { Set(F_UNLCK, 0, 0); }

  absl::StatusOr<bool> TryAcquire() override {
    const int error = records_.size() > kMostRanges ? Set(F_WRLCK, 0, 0) : TakeEach();
    if (error == 0) return true;
    Set(F_UNLCK, 0, 0);
    if (error == EAGAIN || error == EACCES) return false;
    return Annotate(FileError(error, "lock", file_.path()),
                    "the state needs a file system with locks; name one with --state");
  }

 private:
  // Both return 0 or an errno value. A length of zero is the whole file.
  int Set(int16_t type, int64_t offset, int64_t length) const {
    struct flock range = {.l_type = type, .l_whence = SEEK_SET, .l_start = offset, .l_len = length};
    return fcntl(file_.descriptor(), F_OFD_SETLK, &range) == 0 ? 0 : errno;
  }

  int TakeEach() const {
    for (const Digest& record : records_) {
      const int64_t offset = std::stoll(record.substr(0, kOffsetDigits), nullptr, 16);
      if (const int error = Set(F_WRLCK, offset, 1); error != 0) return error;
    }
    return 0;
  }

  const File file_;
  const std::vector<Digest> records_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Lock>> NewLocalLock(const std::string& folder,
                                                   const std::vector<Digest>& records) {
  WEIR_ASSIGN_OR_RETURN(File file, File::Open(folder + "/lock", O_RDWR | O_CREAT));
  return std::make_unique<LocalLock>(std::move(file), records);
}

}  // namespace weir::pipeline
