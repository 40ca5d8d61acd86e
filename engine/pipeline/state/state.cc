#include "engine/pipeline/state/state.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <random>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "engine/driver/interrupt.h"
#include "engine/io/file.h"
#include "serde/status.h"

// The folder holds:
//   records/DIGEST    a record, by the digest of its key
//   digests           the digests of files, by their stamps; only a cache
//   lock, or locks/   see lock.h
//   drafts-RANDOM/    a run's files before they are renamed into place
//   progress/DIGEST/  what an unfinished step has kept
namespace weir::pipeline {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kDefaultFolder = "/.weir";
constexpr std::string_view kDrafts = "drafts-";

// A path that cannot be used stays as it is, and its first use tells why.
std::string Absolute(const std::string& path) {
  const absl::StatusOr<const FileSystem*> files = FileSystemFor(path);
  return files.ok() ? (*files)->Absolute(path).value_or(path) : path;
}

absl::StatusOr<std::string> Read(const std::string& path) {
  WEIR_ASSIGN_OR_RETURN(const FileSystem* files, FileSystemFor(path));
  return files->ReadAll(path);
}

bool IsMissing(const std::string& path) {
  const absl::StatusOr<const FileSystem*> files = FileSystemFor(path);
  return files.ok() && absl::IsNotFound((*files)->Stat(path).status());
}

absl::Status AwaitTurn(Lock& lock, const std::string& folder, absl::Duration pause) {
  std::random_device random;
  const absl::Time start = absl::Now();
  for (bool has_told = false; !Interrupted();) {
    WEIR_ASSIGN_OR_RETURN(const bool is_held, lock.TryAcquire());
    if (is_held) return absl::OkStatus();
    if (absl::Now() - start > absl::Milliseconds(200) && !std::exchange(has_told, true)) {
      absl::FPrintF(stderr, "weir: waiting for another run of these steps, whose state is in %s\n",
                    folder);
    }
    // At random, so that two runs do not withdraw for each other again and again.
    absl::SleepFor(pause * std::uniform_real_distribution(0.2, 1.0)(random));
  }
  return absl::CancelledError("interrupted");
}

}  // namespace

State::State(std::string project, const std::string& folder)
    : project_(std::move(project)),
      folder_(folder.empty() ? absl::StrCat(project_, kDefaultFolder) : Absolute(folder)),
      store_(ObjectStoreFor(folder_)) {}

FileDigests& State::digests() {
  // Not before the lock is held: a run that this one waits for reads the same files.
  std::call_once(digests_loaded_,
                 [&] { digests_.emplace(project_, Read(folder_ + "/digests").value_or("")); });
  return *digests_;
}

std::vector<std::string> State::KeysOf(const std::string& product) const {
  const std::string path(absl::StripSuffix(product, "/"));
  if (ObjectStoreFor(path) != nullptr) return {path};
  const std::string relative = fs::path(path).lexically_relative(project_);
  if (relative.starts_with("../")) return {path, relative};
  return {relative};
}

std::string State::PathOf(const std::string& key) const {
  return absl::StrCat(folder_, "/records/", DigestOf(key));
}

std::string State::ProgressFolder(const std::string& key) const {
  return absl::StrCat(store_ == nullptr ? folder_ : absl::StrCat(project_, kDefaultFolder),
                      "/progress/", DigestOf(key));
}

void State::DropProgress(const std::string& key) const {
  std::error_code ignored;
  fs::remove_all(ProgressFolder(key), ignored);
}

bool State::Exists() const { return !IsMissing(folder_); }

absl::StatusOr<Record> State::Load(const std::string& key) const {
  const absl::StatusOr<std::string> text = Read(PathOf(key));
  absl::StatusOr<Record> record = text.ok() ? DecodeRecord(*text) : text.status();
  if (record.ok()) return record;
  if (absl::IsNotFound(record.status()) || absl::IsDataLoss(record.status()))
    return Record{.key = key};
  return Annotate(record.status(), absl::StrCat("cannot use the state in ", folder_));
}

absl::Status State::Acquire(const std::vector<std::string>& keys) {
  std::vector<Digest> records;
  for (const std::string& key : keys) records.push_back(DigestOf(key));
  std::unique_ptr<Lock> lock;
  if (store_ != nullptr) {
    lock = NewStoreLock(*store_, folder_, records);
    WEIR_RETURN_IF_ERROR(AwaitTurn(*lock, folder_, absl::Seconds(1)));
  } else {
    WEIR_RETURN_IF_ERROR(FileSystemFor(folder_).status());
    WEIR_RETURN_IF_ERROR(MakeFolders(folder_ + "/records"));
    WEIR_ASSIGN_OR_RETURN(lock, NewLocalLock(folder_, records));
    WEIR_RETURN_IF_ERROR(AwaitTurn(*lock, folder_, absl::Milliseconds(50)));
    StagingFolder::ClaimDead(folder_, kDrafts).clear();
    WEIR_ASSIGN_OR_RETURN(drafts_, StagingFolder::Create(folder_, kDrafts, folder_));
  }
  lock_ = std::move(lock);
  return absl::OkStatus();
}

void State::Release() {
  if (lock_ == nullptr) return;
  // Losing them only costs the next run time.
  if (const std::string text = digests().Save(); !text.empty()) {
    Replace(folder_ + "/digests", text).IgnoreError();
  }
  drafts_.reset();
  lock_.reset();
}

absl::Status State::Replace(const std::string& path, const std::string& text) const {
  WEIR_RETURN_IF_ERROR(lock_->CheckHeld());
  if (store_ != nullptr) return store_->WriteAll(path, text);
  const std::string draft = drafts_->path() / fs::path(path).filename();
  WEIR_RETURN_IF_ERROR(WriteFile(draft, text));
  if (std::rename(draft.c_str(), path.c_str()) != 0) return FileError(errno, "replace", path);
  return absl::OkStatus();
}

absl::Status State::Save(const Record& record) const {
  return Replace(PathOf(record.key), EncodeRecord(record));
}

absl::Status State::Remove(const std::string& key) const {
  WEIR_RETURN_IF_ERROR(lock_->CheckHeld());
  const std::string path = PathOf(key);
  if (IsMissing(path)) return absl::OkStatus();
  if (store_ != nullptr) return store_->Remove(path);
  return unlink(path.c_str()) == 0 ? absl::OkStatus() : FileError(errno, "remove", path);
}

}  // namespace weir::pipeline
