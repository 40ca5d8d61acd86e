#include "engine/io/input.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/io/manifest.h"
#include "serde/status.h"

namespace weir {
namespace {

bool IsHidden(std::string_view name) { return name.starts_with('_') || name.starts_with('.'); }

bool HasWildcard(std::string_view name) {
  return name.find_first_of("*?[") != std::string_view::npos;
}

std::string Join(std::string_view folder, std::string_view name) {
  return absl::StrCat(absl::StripSuffix(folder, "/"), "/", name);
}

// Gathers the files of one pattern.
class Lister {
 public:
  explicit Lister(const FileSystem& file_system) : file_system_(file_system) {}

  // Adds a file, or all that a folder holds.
  absl::Status Add(const std::string& path, const std::optional<FileInfo>& known = {}) {
    matched_ = true;
    WEIR_ASSIGN_OR_RETURN(const FileInfo info, Stat(path, known));
    if (info.kind == FileInfo::Kind::kFolder) {
      WEIR_ASSIGN_OR_RETURN(const std::vector<FolderEntry> entries, file_system_.List(path));
      for (const auto& [name, listed] : entries) {
        if (name == kSuccessName) WEIR_RETURN_IF_ERROR(CheckHasAllParts(path));
        if (!IsHidden(name)) WEIR_RETURN_IF_ERROR(Add(Join(path, name), listed));
      }
      return absl::OkStatus();
    }
    if (info.kind != FileInfo::Kind::kFile || (info.size == 0 && HasContent(path))) {
      return absl::InvalidArgumentError(absl::StrCat(
          "cannot read ", path, ": it is a pipe, a device or another special file, ",
          "and tasks must be able to read their input again; save it to a file first"));
    }
    files_.push_back({.path = path, .size = info.size, .mtime_ns = info.mtime_ns});
    return absl::OkStatus();
  }

  // Adds what the components of a glob match below `path`.
  absl::Status AddMatches(const std::string& path, absl::Span<const std::string> glob,
                          const std::optional<FileInfo>& known = {}) {
    if (glob.empty()) return Add(path, known);
    const absl::StatusOr<FileInfo> info = Stat(path, known);
    if (!info.ok()) return absl::IsNotFound(info.status()) ? absl::OkStatus() : info.status();
    if (info->kind != FileInfo::Kind::kFolder) return absl::OkStatus();

    const std::string& component = glob.front();
    const std::string literal = Join(path, component);
    // Object stores differ in what they answer for a name with a star.
    const bool may_exist = ObjectStoreFor(path) == nullptr || !component.contains('*');
    if (may_exist && !absl::IsNotFound(file_system_.Stat(literal).status())) {
      return AddMatches(literal, glob.subspan(1));
    }
    if (!HasWildcard(component)) return absl::OkStatus();
    const bool any_depth = component == "**";
    if (any_depth) WEIR_RETURN_IF_ERROR(AddMatches(path, glob.subspan(1), *info));
    WEIR_ASSIGN_OR_RETURN(const std::vector<FolderEntry> entries, file_system_.List(path));
    for (const auto& [name, listed] : entries) {
      if (IsHidden(name) && !IsHidden(component)) continue;
      if (fnmatch(component.c_str(), name.c_str(), 0) != 0) continue;
      WEIR_RETURN_IF_ERROR(
          AddMatches(Join(path, name), any_depth ? glob : glob.subspan(1), listed));
    }
    return absl::OkStatus();
  }

  bool matched() const { return matched_; }

  std::vector<InputFile> TakeSorted() {
    std::ranges::sort(files_, {}, &InputFile::path);
    // `**` can reach a file both by itself and through its folder.
    files_.erase(std::ranges::unique(files_, {}, &InputFile::path).begin(), files_.end());
    return std::move(files_);
  }

 private:
  absl::StatusOr<FileInfo> Stat(const std::string& path,
                                const std::optional<FileInfo>& known) const {
    return known.has_value() ? *known : file_system_.Stat(path);
  }

  // A partition may be dropped with its folder. Any other missing part is a loss.
  absl::Status CheckHasAllParts(const std::string& folder) const {
    const auto is_missing = [&](std::string_view name) {
      return absl::IsNotFound(file_system_.Stat(Join(folder, name)).status());
    };
    const std::string text = file_system_.ReadAll(Join(folder, kSuccessName)).value_or("");
    for (const auto& [name, size] : DecodeManifest(text, folder).value_or(Manifest())) {
      if (!is_missing(name) || is_missing(name.substr(0, name.rfind('/') + 1))) continue;
      return absl::DataLossError(absl::StrCat(folder, " lacks ", name, ", which its ", kSuccessName,
                                              " lists; restore the part, or remove ", kSuccessName,
                                              " to read the rest"));
    }
    return absl::OkStatus();
  }

  // The files of /proc claim to be empty, and would silently give no lines.
  bool HasContent(const std::string& path) const {
    const absl::StatusOr<std::unique_ptr<ReadableFile>> file = file_system_.Open(path);
    char byte = 0;
    return file.ok() && (*file)->ReadUpTo(0, absl::MakeSpan(&byte, 1)).value_or(0) > 0;
  }

  const FileSystem& file_system_;
  std::vector<InputFile> files_;
  bool matched_ = false;
};

absl::Status Changed(const InputFile& file, std::string_view how) {
  return absl::FailedPreconditionError(
      absl::StrCat("input ", file.path, " changed after the job listed it, or is another file on ",
                   "this machine (", how, "); run the job again once nothing writes to it"));
}

absl::StatusOr<std::vector<InputFile>> ListMatches(const FileSystem& file_system,
                                                   const std::string& path, bool is_glob) {
  Lister lister(file_system);
  if (is_glob) {
    // The root is "/", or a URL up to its bucket.
    const size_t root =
        path.starts_with('/') ? 1 : std::min(path.find('/', path.find("://") + 3), path.size());
    const std::vector<std::string> glob = absl::StrSplit(path.substr(root), '/', absl::SkipEmpty());
    WEIR_RETURN_IF_ERROR(lister.AddMatches(path.substr(0, root), glob));
    if (!lister.matched()) return absl::NotFoundError(absl::StrCat("no file matches ", path));
  } else {
    WEIR_RETURN_IF_ERROR(lister.Add(path));
  }
  return lister.TakeSorted();
}

// Leaves out the parts that a commit has not published yet, or has not removed yet.
absl::StatusOr<std::vector<InputFile>> KeepCommitted(const ObjectStore& store,
                                                     const std::vector<InputFile>& files) {
  std::map<std::string, absl::StatusOr<std::string>> texts;  // Both by folder.
  std::map<std::string, Manifest> manifests;
  std::vector<InputFile> kept;
  for (const InputFile& file : files) {
    bool committed = true;
    for (std::string folder = file.path; IsPartOfARun(file.path);) {
      folder.erase(folder.rfind('/'));
      if (!texts.contains(folder)) {
        const auto& text = texts[folder] = store.ReadAll(Join(folder, kStoreManifestName));
        if (!absl::IsNotFound(text.status())) {
          WEIR_RETURN_IF_ERROR(text.status());
          WEIR_ASSIGN_OR_RETURN(manifests[folder], DecodeManifest(*text, folder));
        }
      }
      if (const auto manifest = manifests.find(folder); manifest != manifests.end()) {
        committed = manifest->second.contains(file.path.substr(folder.size() + 1));
        break;
      }
      if (!folder.substr(folder.rfind('/')).contains('=')) break;
    }
    if (committed) kept.push_back(file);
  }
  return kept;
}

}  // namespace

absl::StatusOr<std::vector<InputFile>> ListInput(std::string_view pattern) {
  if (pattern.empty()) {
    return absl::InvalidArgumentError("the input path is empty; name a file, a folder or a glob");
  }
  WEIR_ASSIGN_OR_RETURN(const FileSystem* file_system, FileSystemFor(pattern));
  WEIR_ASSIGN_OR_RETURN(const std::string path, file_system->Absolute(std::string(pattern)));
  const auto list = [&] { return ListMatches(*file_system, path, HasWildcard(pattern)); };
  WEIR_ASSIGN_OR_RETURN(std::vector<InputFile> files, list());
  const ObjectStore* store = ObjectStoreFor(path);
  if (store == nullptr || std::ranges::none_of(files, IsPartOfARun, &InputFile::path) ||
      files[0].path == path) {
    return files;
  }
  // A manifest fits a listing only if no commit came between the two.
  constexpr int kTries = 20;
  for (int tries = 0; tries < kTries; ++tries) {
    WEIR_ASSIGN_OR_RETURN(std::vector<InputFile> kept, KeepCommitted(*store, files));
    WEIR_ASSIGN_OR_RETURN(std::vector<InputFile> again, list());
    if (std::ranges::equal(files, again, {}, &InputFile::path, &InputFile::path)) return kept;
    files = std::move(again);
  }
  return absl::UnavailableError(
      absl::StrCat(path, " keeps changing; run the job again once nothing writes to it"));
}

std::vector<Split> SplitFiles(absl::Span<const InputFile> files, int64_t split_bytes) {
  std::vector<Split> splits;
  for (const InputFile& file : files) {
    if (file.size == 0) continue;
    int64_t offset = 0;
    for (int64_t left = ((file.size - 1) / split_bytes) + 1; left > 0; --left) {
      const int64_t length = (file.size - offset) / left;
      splits.push_back({.file = file, .offset = offset, .length = length});
      offset += length;
    }
  }
  return splits;
}

InputReader::InputReader(InputFile file, std::unique_ptr<ReadableFile> source)
    : file_(std::move(file)), source_(std::move(source)) {}

absl::StatusOr<InputReader> InputReader::Open(const InputFile& file) {
  WEIR_ASSIGN_OR_RETURN(const FileSystem* file_system, FileSystemFor(file.path));
  absl::StatusOr<std::unique_ptr<ReadableFile>> source = file_system->Open(file.path);
  if (absl::IsNotFound(source.status())) {
    return absl::FailedPreconditionError(
        absl::StrCat("this machine cannot see input ", file.path, ": it was removed, or is not on ",
                     "a shared file system that every worker mounts at the same path"));
  }
  if (!source.ok()) return source.status();
  InputReader reader(file, *std::move(source));
  WEIR_RETURN_IF_ERROR(reader.CheckUnchanged());
  return reader;
}

absl::Status InputReader::ReadAt(int64_t offset, absl::Span<char> out) const {
  WEIR_ASSIGN_OR_RETURN(const size_t count, source_->ReadUpTo(offset, out));
  return count == out.size() ? absl::OkStatus() : Changed(file_, "it ends early");
}

absl::Status InputReader::CheckUnchanged() const {
  WEIR_ASSIGN_OR_RETURN(const FileInfo info, source_->Stat());
  if (info.size != file_.size) {
    return Changed(file_, absl::StrCat("it had ", file_.size, " bytes and has ", info.size));
  }
  if (info.mtime_ns != file_.mtime_ns) return Changed(file_, "its modification time differs");
  return absl::OkStatus();
}

}  // namespace weir
