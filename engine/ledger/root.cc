#include "engine/ledger/root.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <utility>

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir::ledger {
namespace {

namespace fs = std::filesystem;

class Descriptor {
 public:
  explicit Descriptor(int value) : value_(value) {}
  Descriptor(Descriptor&& other) noexcept : value_(std::exchange(other.value_, -1)) {}
  ~Descriptor() {
    if (value_ >= 0) close(value_);
  }

  int get() const { return value_; }

 private:
  int value_;
};

Descriptor OpenBeneath(int folder, const std::string& path, int flags, uint64_t resolve) {
  constexpr int kTries = 100;  // A rename anywhere during the walk makes the kernel give up.
  open_how how = {.flags = static_cast<uint64_t>(flags | O_CLOEXEC),
                  .resolve = resolve | RESOLVE_BENEATH | RESOLVE_NO_MAGICLINKS};
  for (int tries = 1;; ++tries) {
    const auto opened =
        syscall(SYS_openat2, folder, path.empty() ? "." : path.c_str(), &how, sizeof(how));
    if (opened >= 0 || (errno != EAGAIN && errno != EINTR) || tries == kTries) {
      return Descriptor(static_cast<int>(opened));
    }
  }
}

absl::StatusOr<std::string> RealPath(int descriptor) {
  std::error_code error;
  const fs::path path = fs::read_symlink(absl::StrCat("/proc/self/fd/", descriptor), error);
  if (error) return FileError(error.value(), "read", "/proc/self/fd");
  return path.string();
}

std::string AsFolder(const fs::path& path) { return (path / "").string(); }

absl::Status Outside(const std::string& home, std::string_view path) {
  return absl::InvalidArgumentError(absl::StrCat(
      path, " leads outside ",
      home.empty() ? "the ledger's root"
                   : absl::StrCat("the folder ", home, " of the ledger's root"),
      "; put the file there, and give its path from there. A symbolic link must be relative, and "
      "stay inside"));
}

absl::Status Forbidden(std::string_view path) {
  return absl::InvalidArgumentError(absl::StrCat(
      path, " is hidden, or one of the ledger's own files, which no job may use; name another"));
}

bool IsHidden(const fs::path& name) {
  return name.native().starts_with('.') && name != "." && name != "..";
}

}  // namespace

struct Root::Place {
  Descriptor descriptor;
  std::string real_path;
  std::string from_home;
};

absl::StatusOr<Root> Root::Open(const std::string& folder,
                                const std::vector<std::string>& secrets) {
  Root root;
  WEIR_ASSIGN_OR_RETURN(root.folder_, File::Open(folder, O_RDONLY | O_DIRECTORY));
  WEIR_ASSIGN_OR_RETURN(root.real_path_, RealPath(root.folder_.descriptor()));
  std::error_code ignored;
  root.given_path_ = fs::absolute(folder, ignored).lexically_normal();
  for (const std::string& secret : secrets) {
    if (!secret.empty()) {
      root.secrets_.push_back(fs::weakly_canonical(fs::absolute(secret, ignored), ignored));
    }
  }
  if (OpenBeneath(root.folder_.descriptor(), "", O_PATH, 0).get() < 0) {
    return Annotate(FileError(errno, "open", folder),
                    "the ledger needs the system call openat2, of Linux 5.6 or later");
  }
  return root;
}

absl::Status Root::MakeHome(const std::string& home) const {
  if (mkdirat(folder_.descriptor(), home.c_str(), 0777) != 0 && errno != EEXIST) {
    return FileError(errno, "create", AsFolder(real_path_) + home);
  }
  return Sync(folder_);
}

absl::StatusOr<std::string> Root::Relative(const std::string& home, const std::string& path) const {
  if (path.contains('\0')) return absl::InvalidArgumentError("a path cannot hold a zero byte");
  if (path.contains("://")) {
    return absl::InvalidArgumentError(
        absl::StrCat(path, " is a URL; the ledger takes only files inside its root"));
  }
  fs::path tidy;
  for (const fs::path& name : fs::path(path)) {
    if (name != ".") tidy /= name;
  }
  if (tidy.is_relative()) return tidy.string();
  for (const std::string& root : {real_path_, given_path_}) {
    const std::string prefix = AsFolder(fs::path(root) / home);
    if (tidy.native().starts_with(prefix)) return tidy.native().substr(prefix.size());
  }
  return Outside(home, path);
}

absl::StatusOr<Root::Place> Root::Find(const std::string& home, const std::string& path,
                                       int flags) const {
  const Descriptor start =
      OpenBeneath(folder_.descriptor(), home, O_PATH | O_DIRECTORY, RESOLVE_NO_SYMLINKS);
  if (start.get() < 0) return FileError(errno, "open the user's folder", home);
  Place place = {.descriptor = OpenBeneath(start.get(), path, flags, 0)};
  if (place.descriptor.get() < 0) {
    return errno == EXDEV ? Outside(home, path) : FileError(errno, "open", path);
  }
  WEIR_ASSIGN_OR_RETURN(place.real_path, RealPath(place.descriptor.get()));
  WEIR_ASSIGN_OR_RETURN(const std::string home_path, RealPath(start.get()));
  place.from_home = fs::path(place.real_path).lexically_relative(home_path);
  for (const fs::path& name : fs::path(place.from_home)) {
    if (IsHidden(name)) return Forbidden(path);
  }
  for (const std::string& secret : secrets_) {
    std::error_code ignored;
    if (AsFolder(place.real_path).starts_with(AsFolder(secret)) ||
        fs::equivalent(place.real_path, secret, ignored)) {
      return Forbidden(path);
    }
  }
  return place;
}

// Each step is one name in a folder that has been checked, and follows no link.
absl::Status Root::Create(const std::string& home, const std::string& path) const {
  fs::path walked;
  for (const fs::path& name : fs::path(path)) {
    if (IsHidden(name)) return Forbidden(path);
    WEIR_ASSIGN_OR_RETURN(const Place folder, Find(home, walked, O_RDONLY | O_DIRECTORY));
    walked /= name;
    const int at = folder.descriptor.get();
    const int made = walked == fs::path(path) ? mknodat(at, name.c_str(), S_IFREG | 0666, 0)
                                              : mkdirat(at, name.c_str(), 0777);
    if (made == 0 ? fsync(at) != 0 : errno != EEXIST) return FileError(errno, "create", path);
  }
  return absl::OkStatus();
}

absl::StatusOr<Root::Opened> Root::OpenFile(const std::string& home, const std::string& path,
                                            Access access) const {
  if (access == Access::kCreate && !path.ends_with('/') &&
      absl::IsNotFound(Find(home, path, O_PATH).status())) {
    WEIR_RETURN_IF_ERROR(Create(home, path));
  }
  WEIR_ASSIGN_OR_RETURN(const Place place, Find(home, path, O_PATH));
  struct stat info{};
  if (fstat(place.descriptor.get(), &info) != 0 || !S_ISREG(info.st_mode)) {
    return absl::InvalidArgumentError(absl::StrCat(path, " is not a regular file; name one file"));
  }
  // This open changes nothing, and counts only if it reaches the file that was checked.
  const int flags = access == Access::kRead ? O_RDONLY : O_RDWR | O_APPEND;
  WEIR_ASSIGN_OR_RETURN(File file,
                        File::Open(place.real_path, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY));
  if (!IsSameFile(file.descriptor(), place.descriptor.get())) {
    return absl::UnavailableError(absl::StrCat(path, " was replaced while it opened; try again"));
  }
  return Opened{std::move(file), place.from_home};
}

absl::Status Root::Remove(const std::string& home, const std::string& path) const {
  const absl::StatusOr<Place> folder =
      Find(home, fs::path(path).parent_path(), O_RDONLY | O_DIRECTORY);
  if (!folder.ok()) return absl::IsNotFound(folder.status()) ? absl::OkStatus() : folder.status();
  if (unlinkat(folder->descriptor.get(), fs::path(path).filename().c_str(), 0) != 0 &&
      errno != ENOENT) {
    return FileError(errno, "remove", path);
  }
  return absl::OkStatus();
}

absl::Status Sync(const File& file) {
  if (fdatasync(file.descriptor()) != 0) return FileError(errno, "finish writing", file.path());
  return absl::OkStatus();
}

absl::Status SyncFolder(const std::string& path) {
  WEIR_ASSIGN_OR_RETURN(const File folder, File::Open(path, O_RDONLY | O_DIRECTORY));
  return Sync(folder);
}

bool IsSameFile(int descriptor, int other) {
  struct stat a{};
  struct stat b{};
  return fstat(descriptor, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

}  // namespace weir::ledger
