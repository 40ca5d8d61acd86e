#include "engine/rpc/credentials.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string_view>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir {
namespace {

struct Part {
  std::string_view name;
  std::string Credentials::* text;
};

constexpr std::array<Part, 3> kParts = {{{"ca.crt", &Credentials::authority},
                                         {"tls.crt", &Credentials::certificate},
                                         {"tls.key", &Credentials::key}}};

constexpr std::string_view kCure = "`weir credentials DIR` makes a new set";

absl::StatusOr<std::string> DefaultFolder() {
  if (const char* config = std::getenv("XDG_CONFIG_HOME"); config != nullptr && *config == '/') {
    return absl::StrCat(config, "/weir/credentials");
  }
  if (const char* home = std::getenv("HOME"); home != nullptr && *home != '\0') {
    return absl::StrCat(home, "/.config/weir/credentials");
  }
  return absl::FailedPreconditionError(
      absl::StrCat("HOME is not set, so give --credentials DIR; ", kCure));
}

absl::Status MakePrivateFolder(const std::filesystem::path& folder) {
  std::error_code error;
  if (std::filesystem::create_directories(folder, error)) {
    std::filesystem::permissions(folder, std::filesystem::perms::owner_all, error);
  }
  if (error) return absl::ErrnoToStatus(error.value(), "cannot make " + folder.string());
  return absl::OkStatus();
}

absl::Status WritePrivateFile(const std::string& path, std::string_view text) {
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return absl::ErrnoToStatus(errno, "cannot create " + path);
  errno = ENOSPC;  // What a short write means.
  const bool written = write(file, text.data(), text.size()) == std::ssize(text);
  if (close(file) == 0 && written) return absl::OkStatus();
  const absl::Status status = absl::ErrnoToStatus(errno, "cannot write " + path);
  unlink(path.c_str());
  return status;
}

absl::Status WriteParts(const std::string& folder) {
  for (const Part& part : kParts) {
    if (access(absl::StrCat(folder, "/", part.name).c_str(), F_OK) == 0) {
      return absl::AlreadyExistsError(absl::StrCat(folder, " already holds ", part.name,
                                                   "; name another folder, or remove its files"));
    }
  }
  WEIR_ASSIGN_OR_RETURN(const Credentials credentials, GenerateCredentials());
  for (const Part& part : kParts) {
    WEIR_RETURN_IF_ERROR(
        WritePrivateFile(absl::StrCat(folder, "/", part.name), credentials.*part.text));
  }
  return absl::OkStatus();
}

absl::StatusOr<Credentials> ReadParts(const std::string& folder) {
  Credentials credentials;
  for (const Part& part : kParts) {
    const std::string path = absl::StrCat(folder, "/", part.name);
    std::ifstream file(path);
    if (!file) return absl::ErrnoToStatus(errno, "cannot read " + path);
    if (!std::filesystem::is_regular_file(path)) {
      return absl::FailedPreconditionError(path + " is not a file");
    }
    (credentials.*part.text).assign(std::istreambuf_iterator<char>(file), {});
  }
  WEIR_RETURN_IF_ERROR(VerifyCredentials(credentials));
  return credentials;
}

}  // namespace

absl::Status CreateCredentials(const std::string& folder) {
  WEIR_RETURN_IF_ERROR(MakePrivateFolder(folder));
  const int lock = open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (lock < 0) return absl::ErrnoToStatus(errno, "cannot open " + folder);
  const absl::Cleanup unlock = [lock] { close(lock); };
  // The loser of a race waits here until the set is whole. Where the file system has no such
  // locks, O_EXCL still keeps two sets from mixing.
  while (flock(lock, LOCK_EX) != 0 && errno == EINTR) {
  }
  return WriteParts(folder);
}

absl::StatusOr<Credentials> LoadCredentials(const std::string& folder) {
  std::string source = folder;
  if (folder.empty()) {
    WEIR_ASSIGN_OR_RETURN(source, DefaultFolder());
    absl::Status created = CreateCredentials(source);
    if (!created.ok() && !absl::IsAlreadyExists(created)) return created;
  }
  absl::StatusOr<Credentials> credentials = ReadParts(source);
  if (credentials.ok()) return credentials;
  return absl::Status(credentials.status().code(),
                      absl::StrCat("the credentials in ", source,
                                   " are unusable: ", credentials.status().message(), "; ", kCure));
}

}  // namespace weir
