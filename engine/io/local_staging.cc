#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <ranges>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/io/destination.h"
#include "engine/io/file.h"
#include "engine/io/staging.h"
#include "engine/storage/scratch_folder.h"
#include "serde/status.h"

// A staging folder, .DESTINATION.weir-staging-RANDOM, holds:
//   driver           locked by the driver while it takes parts
//   attempt-N.open   a part that is being written
//   attempt-N        a closed part
//   whole            an output that is one file, during the commit
//   result/          the winners and their manifest, during the commit
//   previous/        the old output, between the two renames of a swap that is not atomic
namespace weir {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kResult = "result";
constexpr std::string_view kPrevious = "previous";

std::string HiddenName(const fs::path& destination, std::string_view ending) {
  constexpr size_t kMaxNameInPrefix = 200;  // A name has at most 255 bytes.
  return absl::StrCat(".", destination.filename().native().substr(0, kMaxNameInPrefix), ending);
}

std::string StagingPrefix(const fs::path& destination) {
  return HiddenName(destination, kStagingInfix);
}

// NFS shares locks between machines only for files, so the folder's own lock is not enough.
bool HasLiveDriver(const fs::path& staging) {
  const absl::StatusOr<File> mark = File::Open(staging / kDriverMark, O_RDWR);
  return mark.ok() && flock(mark->descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
}

void ClearDeadStaging(const fs::path& destination) {
  for (ScratchFolder& folder :
       ScratchFolder::ClaimAbandoned(destination.parent_path(), StagingPrefix(destination))) {
    const fs::path staging = folder.path();
    std::error_code ignored;
    if (HasLiveDriver(staging)) {
      folder.Abandon();
    } else if (fs::exists(staging / kResult, ignored)) {
      // Its driver may have died between two renames. This fails if there is newer output.
      fs::rename(staging / kPrevious, destination, ignored);
    }
  }
}

// Folders that are removed again on destruction if they are empty.
class MadeParents {
 public:
  MadeParents() = default;
  MadeParents(const MadeParents&) = delete;
  MadeParents& operator=(const MadeParents&) = delete;
  ~MadeParents() {
    for (const fs::path& folder : std::views::reverse(made_)) rmdir(folder.c_str());
  }

  absl::Status MakeFor(const fs::path& destination) {
    fs::path folder;
    for (const fs::path& name : destination.parent_path()) {
      folder /= name;
      if (mkdir(folder.c_str(), ACCESSPERMS) == 0) {
        made_.push_back(folder);
      } else if (const int error = errno; access(folder.c_str(), F_OK) != 0) {
        return FileError(error, "make the folder", folder.native());
      }
    }
    return absl::OkStatus();
  }

  void Keep() { made_.clear(); }

 private:
  std::vector<fs::path> made_;
};

// Makes commits to one destination take turns, so that each append builds on the one before it.
class CommitLock {
 public:
  explicit CommitLock(const fs::path& destination) {
    const fs::path path = destination.parent_path() / HiddenName(destination, ".weir-lock");
    struct stat info{};
    do {  // The holder removes the file, so a waiter may have locked one that has no name left.
      file_ = File::Open(path, O_RDWR | O_CREAT).value_or(File());
    } while (file_.is_open() && TEMP_FAILURE_RETRY(flock(file_.descriptor(), LOCK_EX)) == 0 &&
             fstat(file_.descriptor(), &info) == 0 && info.st_nlink == 0);
  }
  CommitLock(const CommitLock&) = delete;
  CommitLock& operator=(const CommitLock&) = delete;
  ~CommitLock() {
    if (file_.is_open()) unlink(file_.path().c_str());
  }

 private:
  File file_;
};

absl::Status MakeFolders(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  return error ? FileError(error.value(), "make the folder", folder.native()) : absl::OkStatus();
}

absl::Status LinkOrCopy(const fs::path& from, const fs::path& to) {
  WEIR_RETURN_IF_ERROR(MakeFolders(to.parent_path()));
  std::error_code error;
  if (link(from.c_str(), to.c_str()) != 0) fs::copy_file(from, to, error);
  return error ? FileError(error.value(), "keep", from.native()) : absl::OkStatus();
}

class LocalStaging final : public Staging {
 public:
  explicit LocalStaging(OutputTarget target) : target_(std::move(target)) {}

  absl::Status Begin() {
    WEIR_ASSIGN_OR_RETURN(destination_, ResolveDestination(target_.path));
    WEIR_RETURN_IF_ERROR(Check());
    WEIR_RETURN_IF_ERROR(parents_.MakeFor(destination_));
    {
      const CommitLock lock(destination_);
      ClearDeadStaging(destination_);
    }
    const std::string parent = destination_.parent_path();
    absl::StatusOr<ScratchFolder> folder =
        ScratchFolder::CreateNamed(parent, StagingPrefix(destination_), ACCESSPERMS);
    if (!folder.ok()) {
      return Annotate(folder.status(), absl::StrCat("cannot write to ", target_.path,
                                                    ": cannot make a staging folder in ", parent));
    }
    path_ = folder->path();
    folder_ = *std::move(folder);
    WEIR_ASSIGN_OR_RETURN(driver_mark_, File::Create(fs::path(path_) / kDriverMark));
    // Where this is not supported, the folder's lock still guards against runs on this machine.
    flock(driver_mark_.descriptor(), LOCK_EX);
    return absl::OkStatus();
  }

  const std::string& path() const override { return path_; }

  absl::Status CommitParts(absl::Span<const StagedPart> parts,
                           std::string_view extension) override {
    const fs::path result = fs::path(path_) / kResult;
    {
      const CommitLock lock(destination_);
      WEIR_RETURN_IF_ERROR(Check());
      WEIR_RETURN_IF_ERROR(Gather(parts, extension, result));
      WEIR_RETURN_IF_ERROR(SwapIn(result, destination_, fs::path(path_) / kPrevious));
    }
    End();
    return absl::OkStatus();
  }

  absl::Status CommitFile(FileFiller fill) override {
    const std::string whole = fs::path(path_) / "whole";
    WEIR_ASSIGN_OR_RETURN(const FileSystem* file_system, FileSystemFor(whole));
    WEIR_ASSIGN_OR_RETURN(const std::unique_ptr<WritableFile> file, file_system->Create(whole));
    WEIR_RETURN_IF_ERROR(fill(*file));
    WEIR_RETURN_IF_ERROR(file->Close());
    WEIR_RETURN_IF_ERROR(Check());
    // A file that its owner had made private stays so.
    if (struct stat old{}; stat(destination_.c_str(), &old) == 0) {
      chmod(whole.c_str(), old.st_mode & ACCESSPERMS);
    }
    if (std::rename(whole.c_str(), destination_.c_str()) != 0) {
      return FileError(errno, "replace", destination_.native());
    }
    End();
    return absl::OkStatus();
  }

 private:
  absl::Status Check() const {
    return target_.is_one_file ? CheckFileReplaceable(destination_, target_.inputs)
                               : CheckReplaceable(destination_, target_.inputs);
  }

  absl::Status Gather(absl::Span<const StagedPart> parts, std::string_view extension,
                      const fs::path& result) const {
    WEIR_ASSIGN_OR_RETURN(Manifest old, ReadManifest(destination_));
    // Removing a partition's folder is how a user drops it.
    std::erase_if(old, [&](const auto& entry) {
      return access((destination_ / entry.first).c_str(), F_OK) != 0 && errno == ENOENT;
    });
    WEIR_ASSIGN_OR_RETURN(CommitPlan plan,
                          PlanCommit(target_, std::move(old), parts, extension, ""));
    WEIR_RETURN_IF_ERROR(MakeFolders(result));
    Manifest& manifest = plan.kept;
    for (const auto& [name, size] : manifest) {
      WEIR_RETURN_IF_ERROR(LinkOrCopy(destination_ / name, result / name));
    }
    for (const auto& [part, name] : plan.added) {
      const std::string from = PartPath(path_, *part);
      const fs::path to = result / name;
      if (!part->folder.empty()) WEIR_RETURN_IF_ERROR(MakeFolders(to.parent_path()));
      struct stat info{};
      if (std::rename(from.c_str(), to.c_str()) != 0 || stat(to.c_str(), &info) != 0) {
        return FileError(errno, "commit the part", from);
      }
      manifest[name] = info.st_size;
    }
    return WriteFile(result / kSuccessName, EncodeManifest(manifest));
  }

  void End() {
    parents_.Keep();
    driver_mark_ = File();
    folder_.reset();
  }

  const OutputTarget target_;
  fs::path destination_;
  std::string path_;
  // These three are undone in reverse order.
  MadeParents parents_;
  std::optional<ScratchFolder> folder_;
  File driver_mark_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Staging>> StageLocally(OutputTarget target) {
  auto staging = std::make_unique<LocalStaging>(std::move(target));
  WEIR_RETURN_IF_ERROR(staging->Begin());
  return staging;
}

}  // namespace weir
