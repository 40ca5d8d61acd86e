#include "engine/pipeline/products/commit.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// A write in the same tick of the clock as the last would leave a file's stamp as it is. With its
// time set back by the least amount, any write shows, and the next run need not read the file.
void Backdate(SeenFile& file) {
  const timespec times[] = {{.tv_nsec = UTIME_OMIT},
                            absl::ToTimespec(absl::FromUnixNanos(file.stamp.mtime_ns - 1))};
  struct stat info{};
  const bool is_set = lstat(file.path.c_str(), &info) == 0 && info.st_nlink == 1 &&
                      utimensat(AT_FDCWD, file.path.c_str(), times, AT_SYMLINK_NOFOLLOW) == 0;
  file.stamp = is_set ? StampOf(file.path).value_or(Stamp()) : Stamp();
}

// Saves reading the files again under their new names.
void RememberDigests(FileDigests& digests, const Snapshot& staged, const Snapshot& published) {
  std::map<std::string_view, const SeenFile*> by_name;
  for (const SeenFile& file : staged.files) by_name[file.name] = &file;
  for (const SeenFile& file : published.files) {
    const auto found = by_name.find(file.name);
    if (found == by_name.end()) continue;
    Stamp moved = found->second->stamp;
    moved.ctime_ns = file.stamp.ctime_ns;
    // A copy in a store may get another tag, and then it has to be read.
    if (moved == file.stamp) digests.Remember(file.path, file.stamp, found->second->digest);
  }
}

absl::Status CheckUnchanged(State& state, const std::string& product, const Standing& found) {
  WEIR_ASSIGN_OR_RETURN(const std::optional<Snapshot> now, LookAt(product));
  if (now == found.snapshot) return absl::OkStatus();
  WEIR_ASSIGN_OR_RETURN(const Standing standing, Examine(state, product));
  if (!standing.needs_force()) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(product, " was written by someone else during this run, and is left as it is; ",
                   "replace it with --force"));
}

absl::Status SaveUnderEachKey(State& state, const std::string& product, Record record) {
  for (const std::string& key : state.KeysOf(product)) {
    record.key = key;
    WEIR_RETURN_IF_ERROR(state.Save(record));
  }
  return absl::OkStatus();
}

absl::Status Replace(State& state, const Replacement& replacement) {
  const auto& [product, site, draft, making, standing] = replacement;
  Record record = {.is_incomplete = !site->IsAtomic(draft.snapshot), .makings = {making}};
  if (standing->kind == Standing::Kind::kIntact && standing->making->content != making.content) {
    record.makings.push_back(*standing->making);
  }
  WEIR_RETURN_IF_ERROR(SaveUnderEachKey(state, product, record));
  WEIR_RETURN_IF_ERROR(site->Publish(draft.path, draft.snapshot));
  if (std::exchange(record.is_incomplete, false)) {
    WEIR_RETURN_IF_ERROR(SaveUnderEachKey(state, product, record));
  }
  WEIR_ASSIGN_OR_RETURN(Snapshot published, Snapshot::OfProduct(product));
  RememberDigests(state.digests(), draft.snapshot, published);
  *standing = {Standing::Kind::kIntact, std::move(published), making};
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Draft> Draft::Seal(FileDigests& digests, const std::string& path) {
  Draft draft = {.path = std::string(absl::StripSuffix(path, "/"))};
  const bool is_local = ObjectStoreFor(path) == nullptr;
  if (std::error_code ignored; is_local && std::filesystem::is_symlink(draft.path, ignored)) {
    return absl::FailedPreconditionError(
        "it is a symbolic link, and a product must be a file or a folder; copy the file instead");
  }
  WEIR_ASSIGN_OR_RETURN(draft.snapshot, Snapshot::OfProduct(path));
  WEIR_RETURN_IF_ERROR(digests.Fill(draft.snapshot));
  WEIR_ASSIGN_OR_RETURN(draft.content, digests.Get(draft.snapshot));
  return draft;
}

absl::Status Commit(State& state, std::vector<Replacement> replacements) {
  // In one order, so that two runs cannot wait for each other.
  std::ranges::sort(replacements, {}, &Replacement::product);
  for (Replacement& replacement : replacements) {
    replacement.site->Reserve();
    WEIR_RETURN_IF_ERROR(CheckUnchanged(state, replacement.product, *replacement.standing));
    if (ObjectStoreFor(replacement.product) == nullptr) {
      std::ranges::for_each(replacement.draft.snapshot.files, Backdate);
    }
  }
  for (const Replacement& replacement : replacements) {
    WEIR_RETURN_IF_ERROR(Replace(state, replacement));
  }
  return absl::OkStatus();
}

absl::Status Discard(State& state, const std::string& product, const Standing& standing) {
  if (standing.kind != Standing::Kind::kMissing) {
    WEIR_ASSIGN_OR_RETURN(const std::unique_ptr<Site> site, Site::Open(product));
    site->Reserve();
    WEIR_RETURN_IF_ERROR(CheckUnchanged(state, product, standing));
    if (!site->IsAtomic(*standing.snapshot)) {
      WEIR_RETURN_IF_ERROR(
          SaveUnderEachKey(state, product, {.is_incomplete = true, .makings = {*standing.making}}));
    }
    WEIR_RETURN_IF_ERROR(site->Remove());
  }
  for (const std::string& key : state.KeysOf(product)) WEIR_RETURN_IF_ERROR(state.Remove(key));
  return absl::OkStatus();
}

}  // namespace weir::pipeline
