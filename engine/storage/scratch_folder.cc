#include "engine/storage/scratch_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"

namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kScratchPrefix = "weir-scratch-";
constexpr size_t kSuffixDigits = 16;
constexpr int kRemovalPasses = 16;

std::string RandomSuffix() {
  std::random_device random;
  return absl::StrFormat("%08x%08x", random(), random());
}

bool IsNamed(std::string_view name, std::string_view prefix) {
  return absl::ConsumePrefix(&name, prefix) && name.size() == kSuffixDigits &&
         name.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

fs::path ResolveRoot(std::string_view root) {
  if (root.empty()) {
    const char* variable = std::getenv("TMPDIR");
    root = variable != nullptr && *variable != '\0' ? variable : "/tmp";
  }
  std::error_code error;
  const fs::path absolute = fs::absolute(root, error);
  return error ? fs::path(root) : absolute;
}

absl::Status SystemError(int error) {
  return {absl::ErrnoToStatusCode(error), std::generic_category().message(error)};
}

}  // namespace

absl::StatusOr<ScratchFolder> ScratchFolder::Create(std::string_view root) {
  const fs::path parent = ResolveRoot(root);
  std::error_code error;
  fs::create_directories(parent, error);
  absl::StatusOr<ScratchFolder> folder =
      error ? SystemError(error.value()) : CreateNamed(parent, kScratchPrefix, S_IRWXU);
  if (folder.ok()) return folder;
  return absl::Status(
      folder.status().code(),
      absl::StrCat("cannot make a scratch folder in ", parent.native(), ": ",
                   folder.status().message(), "; name a writable folder with --scratch"));
}

void ScratchFolder::RemoveAbandoned(std::string_view root) {
  ClaimAbandoned(ResolveRoot(root), kScratchPrefix).clear();
}

absl::StatusOr<ScratchFolder> ScratchFolder::CreateNamed(const std::string& parent,
                                                         std::string_view prefix, mode_t mode) {
  while (true) {
    const std::string path = fs::path(parent) / absl::StrCat(prefix, RandomSuffix());
    if (mkdir(path.c_str(), mode) != 0) return SystemError(errno);
    absl::StatusOr<ScratchFolder> folder = Lock(path);
    // Until it is locked the new folder looks abandoned. Whoever claims it also removes it.
    if (absl::IsAborted(folder.status())) continue;
    if (!folder.ok()) rmdir(path.c_str());
    return folder;
  }
}

std::vector<ScratchFolder> ScratchFolder::ClaimAbandoned(const std::string& parent,
                                                         std::string_view prefix) {
  std::vector<ScratchFolder> claimed;
  std::error_code error;
  for (fs::directory_iterator entry(parent, error), end; entry != end; entry.increment(error)) {
    const fs::path& path = entry->path();
    if (!IsNamed(path.filename().native(), prefix)) continue;
    struct stat info{};
    if (lstat(path.c_str(), &info) != 0 || info.st_uid != geteuid()) continue;
    if (auto folder = Lock(path); folder.ok()) claimed.push_back(*std::move(folder));
  }
  return claimed;
}

// Aborted if someone else holds the folder or has removed it.
absl::StatusOr<ScratchFolder> ScratchFolder::Lock(std::string path) {
  const int lock = open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  // Names are never reused, so a folder that exists once we have the lock is the one we locked.
  if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0 && access(path.c_str(), F_OK) == 0) {
    return ScratchFolder(std::move(path), lock);
  }
  const int error = errno;
  if (lock >= 0) close(lock);
  return error == EWOULDBLOCK || error == ENOENT ? absl::AbortedError("taken") : SystemError(error);
}

ScratchFolder::ScratchFolder(std::string path, int lock) : path_(std::move(path)), lock_(lock) {}

ScratchFolder::ScratchFolder(ScratchFolder&& other) noexcept
    : path_(std::move(other.path_)), lock_(std::exchange(other.lock_, -1)) {}

ScratchFolder& ScratchFolder::operator=(ScratchFolder&& other) noexcept {
  ScratchFolder taken(std::move(other));
  std::swap(path_, taken.path_);
  std::swap(lock_, taken.lock_);
  return *this;
}

ScratchFolder::~ScratchFolder() {
  if (lock_ < 0) return;
  // A pass fails if a task that is being stopped adds or removes a file meanwhile.
  for (int pass = 0; pass < kRemovalPasses; ++pass) {
    std::error_code error;
    fs::remove_all(path_, error);
    if (!error && access(path_.c_str(), F_OK) != 0) break;
  }
  Abandon();
}

void ScratchFolder::Abandon() {
  if (lock_ >= 0) close(std::exchange(lock_, -1));
}

}  // namespace weir
