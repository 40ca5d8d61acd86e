#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/io/input.h"
#include "engine/io/staging.h"
#include "engine/io/store_tidying.h"
#include "serde/status.h"

// An object store can replace only one object at once, so that object is the manifest. A folder's
// commit takes these steps, and ListInput() shows only the parts that the manifest lists:
//   1. Remove _SUCCESS. If there is no manifest, write an empty one.
//   2. Copy the winners from staging to names that no run has used.
//   3. Replace the manifest. This is the commit.
//   4. Remove each part that it does not list, whichever run left it.
//   5. Write _SUCCESS.
// There are no locks: a run removes the staging folders of all earlier ones, which then fail.
namespace weir {
namespace {

class StoreStaging final : public Staging {
 public:
  StoreStaging(const ObjectStore& store, OutputTarget target)
      : store_(store), target_(std::move(target)) {}

  ~StoreStaging() override {
    if (!path_.empty()) store_.RemoveFolder(path_).IgnoreError();
  }

  absl::Status Begin() {
    WEIR_ASSIGN_OR_RETURN(destination_, store_.Absolute(target_.path));
    WEIR_RETURN_IF_ERROR(CheckKind());
    WEIR_RETURN_IF_ERROR(CheckHoldsNoInput());
    if (!target_.is_one_file) WEIR_RETURN_IF_ERROR(Examine().status());

    const size_t slash = target_.is_one_file ? destination_.rfind('/') : destination_.size();
    const std::string parent = destination_.substr(0, slash);
    const std::string prefix =
        absl::StrCat("_", target_.is_one_file ? destination_.substr(slash + 1) : "", kStagingInfix);
    WEIR_ASSIGN_OR_RETURN(const std::vector<FolderEntry> entries, store_.List(parent));
    for (const FolderEntry& entry : entries) {
      if (!entry.name.starts_with(prefix)) continue;
      WEIR_RETURN_IF_ERROR(store_.RemoveFolder(absl::StrCat(parent, "/", entry.name)));
    }
    path_ = absl::StrCat(parent, "/", prefix, run_id_.substr(1));
    return store_.WriteAll(absl::StrCat(path_, "/", kDriverMark), "");
  }

  const std::string& path() const override { return path_; }

  absl::Status CommitParts(absl::Span<const StagedPart> parts,
                           std::string_view extension) override {
    WEIR_ASSIGN_OR_RETURN(const Contents old, Examine());
    WEIR_ASSIGN_OR_RETURN(CommitPlan plan,
                          PlanCommit(target_, old.committed, parts, extension, run_id_));
    WEIR_RETURN_IF_ERROR(CheckStillOurs());
    if (old.has_success) WEIR_RETURN_IF_ERROR(store_.Remove(At(kSuccessName)));
    if (!old.has_manifest) {
      WEIR_RETURN_IF_ERROR(store_.WriteAll(At(kStoreManifestName), EncodeManifest({})));
    }
    Manifest& manifest = plan.kept;
    for (const auto& [part, name] : plan.added) {
      const std::string from = PartPath(path_, *part);
      WEIR_ASSIGN_OR_RETURN(const FileInfo info, store_.Stat(from));
      WEIR_RETURN_IF_ERROR(store_.Copy(from, At(name), info.size));
      manifest[name] = info.size;
    }
    WEIR_RETURN_IF_ERROR(CheckStillOurs());
    WEIR_RETURN_IF_ERROR(store_.WriteAll(At(kStoreManifestName), EncodeManifest(manifest)));
    return Annotate(
        TidyAfterCommit(store_, destination_, old.parts, manifest),
        absl::StrCat(destination_, " is committed, but may hold old parts until the next write"));
  }

  absl::Status CommitFile(FileFiller fill) override {
    WEIR_ASSIGN_OR_RETURN(const std::unique_ptr<WritableFile> file, store_.Create(destination_));
    WEIR_RETURN_IF_ERROR(fill(*file));
    return file->Close();
  }

 private:
  struct Contents {
    Manifest committed;
    std::vector<std::string> parts;  // Committed or not.
    bool has_manifest = false;
    bool has_success = false;
  };

  std::string At(std::string_view name) const { return absl::StrCat(destination_, "/", name); }

  absl::Status CheckKind() const {
    const absl::StatusOr<FileInfo> info = store_.Stat(destination_);
    if (!info.ok()) return absl::IsNotFound(info.status()) ? absl::OkStatus() : info.status();
    if ((info->kind == FileInfo::Kind::kFile) == target_.is_one_file) return absl::OkStatus();
    return RefuseOutput(
        destination_,
        target_.is_one_file
            ? kFolderForFile
            : "it is a file, and the output is a folder of parts; choose another path");
  }

  absl::Status CheckHoldsNoInput() const {
    for (const std::string& pattern : target_.inputs) {
      if (ObjectStoreFor(pattern) != &store_) continue;
      WEIR_ASSIGN_OR_RETURN(const std::vector<InputFile> files, ListInput(pattern));
      for (const InputFile& file : files) {
        if ((file.path + "/").starts_with(At(""))) return RefuseOwnInput(destination_, file.path);
      }
    }
    return absl::OkStatus();
  }

  absl::Status CheckStillOurs() const {
    absl::Status mark = store_.Stat(absl::StrCat(path_, "/", kDriverMark)).status();
    if (!absl::IsNotFound(mark)) return mark;
    return RefuseOutput(destination_, "a later run has begun to write to it; run one at a time");
  }

  // Refuses a folder that holds files of others.
  absl::StatusOr<Contents> Examine() const {
    WEIR_ASSIGN_OR_RETURN(const Manifest objects, store_.ListAll(destination_));
    Contents contents = {.has_manifest = objects.contains(std::string(kStoreManifestName)),
                         .has_success = objects.contains(std::string(kSuccessName))};
    Manifest listed;
    if (contents.has_manifest) {
      WEIR_ASSIGN_OR_RETURN(const std::string text, store_.ReadAll(At(kStoreManifestName)));
      WEIR_ASSIGN_OR_RETURN(listed, DecodeManifest(text, destination_));
    }
    const std::string staging_prefix = absl::StrCat("_", kStagingInfix);
    for (const auto& [name, size] : objects) {
      const bool is_record =
          contents.has_manifest && (name == kStoreManifestName || name == kSuccessName);
      if (is_record || name.starts_with(staging_prefix)) continue;
      contents.parts.push_back(name);
      if (contents.has_manifest && IsPartOfARun(name) && !listed.contains(name)) continue;
      WEIR_RETURN_IF_ERROR(CheckIsOwnFile(destination_, listed, name, size));
      contents.committed[name] = size;
    }
    return contents;
  }

  const ObjectStore& store_;
  const OutputTarget target_;
  const std::string run_id_ = NewRunId();
  std::string destination_;
  std::string path_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Staging>> StageInStore(const ObjectStore& store,
                                                      OutputTarget target) {
  auto staging = std::make_unique<StoreStaging>(store, std::move(target));
  WEIR_RETURN_IF_ERROR(staging->Begin());
  return staging;
}

}  // namespace weir
