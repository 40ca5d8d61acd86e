#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/io/manifest.h"
#include "engine/io/store_tidying.h"
#include "engine/pipeline/products/site.h"
#include "engine/pipeline/state/thread_pool.h"
#include "serde/status.h"

// A folder of parts is replaced in the steps of io/store_staging.cc, so Weir's readers see the old
// parts or the new. Any other folder is replaced object by object.
namespace weir::pipeline {
namespace {

std::string ParentOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

// All of a staging folder's name but its last dash and the random digits after that.
std::string StemOf(const std::string& product) {
  return absl::StrCat(ParentOf(product), "/_", product.substr(product.rfind('/') + 1),
                      ".weir-staged");
}

bool IsMark(const SeenFile& file) {
  return file.name == kSuccessName || file.name == kStoreManifestName;
}

class StoreSite final : public Site {
 public:
  StoreSite(const ObjectStore& store, std::string product)
      : store_(store),
        product_(std::move(product)),
        staging_(absl::StrCat(StemOf(product_), "-", RandomId())) {}
  ~StoreSite() override { store_.RemoveFolder(staging_).IgnoreError(); }

  const std::string& staging() const override { return staging_; }

  bool IsAtomic(const Snapshot& staged) const override { return !staged.is_folder; }

  absl::Status Publish(const std::string& /*path*/, const Snapshot& staged) override {
    const absl::StatusOr<FileInfo> old = store_.Stat(product_);
    if (old.ok() && (old->kind == FileInfo::Kind::kFolder) != staged.is_folder) {
      WEIR_RETURN_IF_ERROR(Remove());
    }
    return staged.is_folder ? PublishFolder(staged) : Put(staged.files[0], product_);
  }

  absl::Status Remove() override {
    WEIR_ASSIGN_OR_RETURN(const FileInfo info, store_.Stat(product_));
    return info.kind == FileInfo::Kind::kFolder ? store_.RemoveFolder(product_)
                                                : store_.Remove(product_);
  }

 private:
  std::string At(std::string_view name) const { return absl::StrCat(product_, "/", name); }

  absl::Status Put(const SeenFile& file, const std::string& to) const {
    if (ObjectStoreFor(file.path) == &store_) return store_.Copy(file.path, to, file.stamp.size);
    WEIR_ASSIGN_OR_RETURN(const FileSystem* file_system, FileSystemFor(file.path));
    WEIR_ASSIGN_OR_RETURN(const auto source, file_system->Open(file.path));
    WEIR_ASSIGN_OR_RETURN(const FileInfo info, source->Stat());
    WEIR_ASSIGN_OR_RETURN(const auto copy, store_.Create(to));
    WEIR_RETURN_IF_ERROR(copy->WriteFrom(*source, 0, info.size));
    return copy->Close();
  }

  absl::Status PublishFolder(const Snapshot& staged) const {
    const bool has_parts = std::ranges::any_of(staged.files, IsMark);
    const std::string run_id = NewRunId();
    std::vector<std::pair<const SeenFile*, std::string>> copies;
    Manifest manifest;
    for (const SeenFile& file : staged.files) {
      if (IsMark(file)) continue;
      std::string name = file.name;
      name.insert(std::min(name.find('.', name.rfind('/') + 1), name.size()), run_id);
      if (!has_parts || !IsPartOfARun(name)) name = file.name;
      manifest[name] = file.stamp.size;
      copies.emplace_back(&file, At(name));
    }

    WEIR_ASSIGN_OR_RETURN(Manifest old, store_.ListAll(product_));
    if (old.erase(std::string(kSuccessName)) > 0) {
      WEIR_RETURN_IF_ERROR(store_.Remove(At(kSuccessName)));
    }
    if (has_parts && old.erase(std::string(kStoreManifestName)) == 0) {
      WEIR_RETURN_IF_ERROR(store_.WriteAll(At(kStoreManifestName), EncodeManifest({})));
    }
    WEIR_RETURN_IF_ERROR(ParallelFor(copies.size(), [&](size_t index) {
      return Put(*copies[index].first, copies[index].second);
    }));
    if (has_parts) {
      WEIR_RETURN_IF_ERROR(store_.WriteAll(At(kStoreManifestName), EncodeManifest(manifest)));
    }
    std::vector<std::string> old_names;
    for (const auto& [name, size] : old) old_names.push_back(name);
    return TidyAfterCommit(store_, product_, old_names, manifest);
  }

  const ObjectStore& store_;
  const std::string product_;
  const std::string staging_;
};

}  // namespace

std::unique_ptr<Site> OpenStoreSite(const ObjectStore& store, const std::string& product) {
  return std::make_unique<StoreSite>(store, product);
}

// A store cannot tell who is alive. A run with another state that is staging one of these fails.
void ClearDeadStoreSites(const std::vector<std::string>& products) {
  std::map<std::string, std::set<std::string>> stems;  // By parent.
  for (const std::string& product : products) stems[ParentOf(product)].insert(StemOf(product));
  for (const auto& [parent, own] : stems) {
    const ObjectStore& store = *ObjectStoreFor(parent);
    for (const FolderEntry& entry : store.List(parent).value_or(std::vector<FolderEntry>())) {
      const std::string path = absl::StrCat(parent, "/", entry.name);
      if (own.contains(path.substr(0, path.rfind('-')))) store.RemoveFolder(path).IgnoreError();
    }
  }
}

}  // namespace weir::pipeline
