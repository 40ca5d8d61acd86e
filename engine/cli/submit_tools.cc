#include "engine/cli/submit_tools.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <iostream>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/io/spawn.h"
#include "engine/plan/byte_size.h"
#include "engine/storage/scratch_folder.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

namespace fs = std::filesystem;

// The chart's pod has room for this much.
constexpr int64_t kMaxPackSize = int64_t{1} << 30;
constexpr size_t kMaxPackFiles = 100'000;

constexpr size_t kMaxListedNames = 20;

// By the names that keys and files of variables usually have.
bool LooksSecret(std::string_view name) {
  constexpr auto kEndings = std::to_array<std::string_view>(
      {".env", ".key", ".pem", ".p12", ".pfx", "id_rsa", "id_ecdsa", "id_ed25519", "kubeconfig"});
  return std::ranges::any_of(
      kEndings, [&](std::string_view ending) { return absl::EndsWithIgnoreCase(name, ending); });
}

bool IsPythonEnvironment(const fs::path& folder) {
  return fs::exists(folder / "pyvenv.cfg") || fs::exists(folder / "conda-meta");
}

std::string Listed(const std::set<std::string>& names) {
  const auto shown = static_cast<int>(std::min(names.size(), kMaxListedNames));
  const auto end = std::next(names.begin(), shown);
  return absl::StrJoin(names.begin(), end, ", ") + (end == names.end() ? "" : ", ...");
}

// Local files, by their paths in an archive.
class Contents {
 public:
  absl::Status Add(const fs::path& name, const fs::path& path) {
    const auto [entry, is_new] = paths_.emplace(name, fs::canonical(path));
    if (is_new) size_ += static_cast<int64_t>(fs::file_size(path));
    if (!fs::equivalent(entry->second, path)) {
      return absl::InvalidArgumentError(absl::StrCat(entry->second.string(), " and ", path.string(),
                                                     " would both be ", name.string(),
                                                     " in the pod; rename one"));
    }
    if (size_ <= kMaxPackSize && paths_.size() <= kMaxPackFiles) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat(
        "with ", path.string(), " there is over ", FormatByteSize(kMaxPackSize), " or ",
        kMaxPackFiles, " files to send; keep data on S3 or the shared volume"));
  }

  absl::Status AddFolder(const fs::path& folder) {
    fs::recursive_directory_iterator entry(folder, fs::directory_options::follow_directory_symlink);
    for (; entry != fs::recursive_directory_iterator(); ++entry) {
      const std::string name = entry->path().filename();
      const fs::path inside = entry->path().lexically_relative(folder);
      if (name.starts_with('.') || name == "__pycache__") {
        entry.disable_recursion_pending();
      } else if (entry->is_directory() ? IsPythonEnvironment(entry->path()) : LooksSecret(name)) {
        entry.disable_recursion_pending();
        if (!paths_.contains(inside)) left_out_.insert(inside);
      } else if (entry->is_regular_file()) {
        WEIR_RETURN_IF_ERROR(Add(inside, entry->path()));
      }
    }
    return absl::OkStatus();
  }

  void LinkInto(const fs::path& folder) const {
    for (const auto& [name, path] : paths_) {
      fs::create_directories((folder / name).parent_path());
      fs::create_symlink(path, folder / name);
    }
  }

  void Announce() const {
    std::set<std::string> tops;
    for (const auto& [name, path] : paths_) {
      tops.insert(name.begin()->string() + (name.has_parent_path() ? "/" : ""));
    }
    std::cerr << "To send: " << paths_.size() << (paths_.size() == 1 ? " file, " : " files, ")
              << FormatByteSize(size_) << ": " << Listed(tops) << "\n";
    if (left_out_.empty()) return;
    std::cerr << "Left out as secrets or Python environments (--files sends a file anyway): "
              << Listed(left_out_) << "\n";
  }

 private:
  std::set<std::string> left_out_;
  std::map<fs::path, fs::path> paths_;
  int64_t size_ = 0;
};

absl::Status Gather(const std::vector<std::string>& files, const std::string& folder,
                    const fs::path& links) try {
  Contents contents;
  for (const fs::path file : files) WEIR_RETURN_IF_ERROR(contents.Add(file.filename(), file));
  if (!folder.empty()) WEIR_RETURN_IF_ERROR(contents.AddFolder(folder));
  contents.LinkInto(links);
  contents.Announce();
  return absl::OkStatus();
} catch (const fs::filesystem_error& error) {
  return FileError(error.code().value(), "send", error.path1().string());
}

}  // namespace

absl::Status RunTool(std::vector<std::string> command, int input, int output) {
  Launch launch = {.words = command, .descriptors = {{STDOUT_FILENO, output}}};
  // Otherwise it keeps the terminal, where a cluster's login may ask for a password.
  if (input != kNoInput) launch.descriptors[STDIN_FILENO] = input;
  const absl::StatusOr<pid_t> pid = Spawn(std::move(launch));
  if (!pid.ok()) {
    return absl::FailedPreconditionError(absl::StrCat("cannot run ", command.front(), ": ",
                                                      pid.status().message(), "; is it on PATH?"));
  }
  int status = 0;
  while (waitpid(*pid, &status, 0) < 0) {
    if (errno != EINTR) return FileError(errno, "wait for", command.front());
  }
  if (status == 0) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat(command.front(), " failed; its message is above"));
}

absl::StatusOr<std::string> OutputOf(std::vector<std::string> command) {
  WEIR_ASSIGN_OR_RETURN(const ScratchFolder scratch, ScratchFolder::Create(""));
  WEIR_ASSIGN_OR_RETURN(const File output, File::Create(scratch.path() + "/output"));
  WEIR_RETURN_IF_ERROR(RunTool(std::move(command), kNoInput, output.descriptor()));
  return ReadFile(output.path());
}

absl::StatusOr<File> Pack(const std::vector<std::string>& files, const std::string& folder) {
  WEIR_ASSIGN_OR_RETURN(const ScratchFolder scratch, ScratchFolder::Create(""));
  const std::string links = scratch.path() + "/files";
  const std::string archive = scratch.path() + "/files.tar";
  WEIR_RETURN_IF_ERROR(Gather(files, folder, links));
  WEIR_RETURN_IF_ERROR(
      RunTool({"tar", "-chf", archive, "-C", links, "."}, kNoInput, STDERR_FILENO));
  return File::OpenForRead(archive);
}

}  // namespace weir::cli
