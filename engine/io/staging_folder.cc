#include "engine/io/staging_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <ranges>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/io/staging.h"
#include "serde/status.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

// NFS shares locks between machines only for files, so the folder's own lock is not enough.
bool HasLiveDriver(const fs::path& staging) {
  const absl::StatusOr<File> mark = File::Open(staging / kDriverMark, O_RDWR);
  return mark.ok() && flock(mark->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

fs::path LockPath(const fs::path& destination) {
  return destination.parent_path() / HiddenName(destination, ".weir-lock");
}

}  // namespace

absl::Status MakeFolders(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  return error ? FileError(error.value(), "make the folder", folder.native()) : absl::OkStatus();
}

std::string HiddenName(const fs::path& destination, std::string_view ending) {
  constexpr size_t kMaxNameInPrefix = 200;  // A name has at most 255 bytes.
  return absl::StrCat(".", destination.filename().native().substr(0, kMaxNameInPrefix), ending);
}

absl::StatusOr<std::unique_ptr<StagingFolder>> StagingFolder::Create(const fs::path& parent,
                                                                     std::string_view prefix,
                                                                     std::string_view output) {
  constexpr int kTries = 10;
  auto staging = std::make_unique<StagingFolder>();
  absl::Status made = staging->Make(parent, prefix);
  // A neighbour that fails removes the parents that it made, while they are empty.
  for (int tries = 1; tries < kTries && absl::IsNotFound(made); ++tries) {
    made = staging->Make(parent, prefix);
  }
  WEIR_RETURN_IF_ERROR(Annotate(made, absl::StrCat("cannot write to ", output)));
  WEIR_ASSIGN_OR_RETURN(staging->driver_mark_,
                        File::Create(fs::path(staging->path()) / kDriverMark));
  // Where this is not supported, the folder's lock still guards against runs on this machine.
  flock(staging->driver_mark_.descriptor(), LOCK_EX);
  return staging;
}

absl::Status StagingFolder::Make(const fs::path& parent, std::string_view prefix) {
  fs::path folder;
  for (const fs::path& name : parent) {
    folder /= name;
    if (mkdir(folder.c_str(), ACCESSPERMS) == 0) {
      made_parents_.push_back(folder);
    } else if (const int error = errno; error != EEXIST && access(folder.c_str(), F_OK) != 0) {
      return FileError(error, "make the folder", folder.native());
    }
  }
  absl::StatusOr<ScratchFolder> made = ScratchFolder::CreateNamed(parent, prefix, ACCESSPERMS);
  if (!made.ok()) {
    return Annotate(made.status(),
                    absl::StrCat("cannot make a staging folder in ", parent.native()));
  }
  folder_ = *std::move(made);
  return absl::OkStatus();
}

std::vector<ScratchFolder> StagingFolder::ClaimDead(const fs::path& parent,
                                                    std::string_view prefix) {
  std::vector<ScratchFolder> dead;
  for (ScratchFolder& folder : ScratchFolder::ClaimAbandoned(parent, prefix)) {
    if (HasLiveDriver(folder.path())) {
      folder.Abandon();
    } else {
      dead.push_back(std::move(folder));
    }
  }
  return dead;
}

StagingFolder::~StagingFolder() {
  driver_mark_ = File();
  folder_.reset();
  for (const fs::path& folder : std::views::reverse(made_parents_)) rmdir(folder.c_str());
}

void CommitLock::ClearIfDead(const fs::path& destination) {
  if (access(LockPath(destination).c_str(), F_OK) != 0) return;
  const CommitLock taken_and_released(destination);
}

CommitLock::CommitLock(const fs::path& destination) {
  const fs::path path = LockPath(destination);
  struct stat info{};
  do {  // The holder removes the file, so a waiter may have locked one that has no name left.
    file_ = File::Open(path, O_RDWR | O_CREAT).value_or(File());
  } while (file_.is_open() && TEMP_FAILURE_RETRY(flock(file_.descriptor(), LOCK_EX)) == 0 &&
           fstat(file_.descriptor(), &info) == 0 && info.st_nlink == 0);
}

CommitLock::~CommitLock() {
  if (file_.is_open()) unlink(file_.path().c_str());
}

}  // namespace weir
