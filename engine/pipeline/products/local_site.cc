#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <set>
#include <system_error>
#include <utility>

#include "engine/io/destination.h"
#include "engine/io/file.h"
#include "engine/io/staging_folder.h"
#include "engine/pipeline/products/site.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

namespace fs = std::filesystem;

// The same for all products, so that one listing of a folder finds all that is dead in it.
constexpr std::string_view kPrefix = ".weir-staged-";

// A link whose target is missing is followed too, so that the link stays.
absl::StatusOr<fs::path> Locate(const std::string& product) {
  constexpr int kMostLinks = 40;
  WEIR_ASSIGN_OR_RETURN(fs::path path, ResolveDestination(product));
  for (int links = 0; links < kMostLinks; ++links) {
    std::error_code not_a_link;
    const fs::path target = fs::read_symlink(path, not_a_link);
    if (not_a_link) return path;
    WEIR_ASSIGN_OR_RETURN(path, ResolveDestination((path.parent_path() / target).native()));
  }
  return FileError(ELOOP, "write to", product);
}

class LocalSite final : public Site {
 public:
  LocalSite(fs::path destination, std::unique_ptr<StagingFolder> folder)
      : destination_(std::move(destination)), folder_(std::move(folder)) {}

  const std::string& staging() const override { return folder_->path(); }

  void Reserve() override { lock_.emplace(destination_); }

  absl::Status Publish(const std::string& path, const Snapshot& staged) override {
    struct stat old{};
    if (lstat(destination_.c_str(), &old) == 0) {
      if (S_ISDIR(old.st_mode) != staged.is_folder) {
        WEIR_RETURN_IF_ERROR(Remove());
      } else {
        KeepAsPrivate(path, old.st_mode);
      }
    }
    if (staged.is_folder) return SwapIn(path, destination_, Aside());
    if (std::rename(path.c_str(), destination_.c_str()) == 0) return absl::OkStatus();
    return FileError(errno, "replace", destination_.native());
  }

  // By a rename, so that no part of a folder is left if this process dies.
  absl::Status Remove() override {
    if (std::rename(destination_.c_str(), Aside().c_str()) == 0) return absl::OkStatus();
    return FileError(errno, "remove", destination_.native());
  }

 private:
  fs::path Aside() const { return fs::path(staging()) / "previous"; }

  // What its owner had closed to others stays so.
  static void KeepAsPrivate(const std::string& path, mode_t old_mode) {
    const auto closed = static_cast<fs::perms>(~old_mode & (S_IRWXG | S_IRWXO));
    std::error_code ignored;
    if ((fs::status(path, ignored).permissions() & closed) == fs::perms::none) return;
    fs::permissions(path, closed, fs::perm_options::remove, ignored);
  }

  const fs::path destination_;
  const std::unique_ptr<StagingFolder> folder_;
  std::optional<CommitLock> lock_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Site>> OpenLocalSite(const std::string& product) {
  WEIR_ASSIGN_OR_RETURN(fs::path destination, Locate(product));
  WEIR_ASSIGN_OR_RETURN(std::unique_ptr<StagingFolder> folder,
                        StagingFolder::Create(destination.parent_path(), kPrefix, product));
  return std::make_unique<LocalSite>(std::move(destination), std::move(folder));
}

void ClearDeadLocalSites(const std::vector<std::string>& products) {
  std::set<fs::path> parents;
  for (const fs::path product : products) {
    std::error_code ignored;
    const fs::path destination =
        fs::is_symlink(product, ignored) ? Locate(product).value_or(product) : product;
    if (parents.insert(destination.parent_path()).second) {
      StagingFolder::ClaimDead(destination.parent_path(), kPrefix).clear();
    }
    CommitLock::ClearIfDead(destination);
  }
}

}  // namespace weir::pipeline
