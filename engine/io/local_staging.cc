#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/io/destination.h"
#include "engine/io/file.h"
#include "engine/io/staging.h"
#include "engine/io/staging_folder.h"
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

std::string StagingPrefix(const fs::path& destination) {
  return HiddenName(destination, kStagingInfix);
}

void ClearDeadStaging(const fs::path& destination) {
  for (const ScratchFolder& folder :
       StagingFolder::ClaimDead(destination.parent_path(), StagingPrefix(destination))) {
    const fs::path staging = folder.path();
    std::error_code ignored;
    // Its driver may have died between two renames. This fails if there is newer output.
    if (fs::exists(staging / kResult, ignored))
      fs::rename(staging / kPrevious, destination, ignored);
  }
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
    {
      const CommitLock lock(destination_);
      ClearDeadStaging(destination_);
    }
    WEIR_ASSIGN_OR_RETURN(
        folder_, StagingFolder::Create(destination_.parent_path(), StagingPrefix(destination_),
                                       target_.path));
    path_ = folder_->path();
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
    folder_.reset();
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
    folder_.reset();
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

  const OutputTarget target_;
  fs::path destination_;
  std::string path_;
  std::unique_ptr<StagingFolder> folder_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Staging>> StageLocally(OutputTarget target) {
  auto staging = std::make_unique<LocalStaging>(std::move(target));
  WEIR_RETURN_IF_ERROR(staging->Begin());
  return staging;
}

}  // namespace weir
