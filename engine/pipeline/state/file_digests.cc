#include "engine/pipeline/state/file_digests.h"

#include <algorithm>
#include <chrono>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/time/clock.h"
#include "engine/driver/interrupt.h"
#include "engine/io/file_system.h"
#include "engine/io/manifest.h"
#include "engine/storage/machine.h"
#include "serde/status.h"

// saved := "weir-digests 1\n" (digest " " size " " mtime " " ctime " " identity " " path "\n")*
//
// A file's digest is that of the digests of its pieces, and a piece's that of its blocks'.
namespace weir::pipeline {
namespace {

constexpr std::string_view kHeader = "weir-digests 1\n";
constexpr int64_t kPieceBytes = int64_t{8} << 20;    // What one thread takes at a time.
constexpr int64_t kBlockBytes = int64_t{128} << 10;  // Stays in the CPU's cache.

// Waits until a write would give the file another stamp. False if the file's clock is ahead.
bool AwaitNextTick(const Stamp& stamp) {
  if (stamp.ctime_ns == 0) return true;
  const bool has_whole_seconds = stamp.ctime_ns % 1'000'000'000 == 0;
  const absl::Duration tick = has_whole_seconds ? absl::Seconds(2) : absl::Milliseconds(20);
  const absl::Duration left = absl::FromUnixNanos(stamp.ctime_ns) + tick - absl::Now();
  if (left > 2 * tick) return false;
  absl::SleepFor(left);
  return true;
}

std::shared_future<absl::StatusOr<Digest>> Ready(Digest digest) {
  std::promise<absl::StatusOr<Digest>> promise;
  promise.set_value(std::move(digest));
  return promise.get_future();
}

absl::StatusOr<Digest> DigestOfPiece(const SeenFile& file, int64_t offset) {
  WEIR_ASSIGN_OR_RETURN(const FileSystem* file_system, FileSystemFor(file.path));
  WEIR_ASSIGN_OR_RETURN(const auto source, file_system->Open(file.path));
  const int64_t end = std::min(offset + kPieceBytes, file.stamp.size);
  // Each read from a store is a request.
  const int64_t most = ObjectStoreFor(file.path) != nullptr ? kPieceBytes : kBlockBytes;
  const auto buffer = std::make_unique_for_overwrite<char[]>(std::min(most, end - offset));
  std::string digests;
  for (; offset < end; offset += most) {
    const absl::Span<char> room(buffer.get(), std::min(most, end - offset));
    WEIR_ASSIGN_OR_RETURN(const size_t count, source->ReadUpTo(offset, room));
    const std::string_view bytes(room.data(), count);
    for (size_t at = 0; at < count; at += kBlockBytes) {
      digests += DigestOf(bytes.substr(at, kBlockBytes));
    }
  }
  return DigestOf(digests);
}

}  // namespace

// The reading of one file, shared by its pieces.
class FileDigests::Reading {
 public:
  explicit Reading(SeenFile file)
      : file_(std::move(file)),
        pieces_(std::max<int64_t>(1, (file_.stamp.size + kPieceBytes - 1) / kPieceBytes)),
        left_(pieces_.size()) {}

  size_t pieces() const { return pieces_.size(); }
  Future future() { return promise_.get_future(); }

  void ReadPiece(size_t index, bool is_wanted) {
    pieces_[index] = is_wanted ? DigestOfPiece(file_, static_cast<int64_t>(index) * kPieceBytes)
                               : absl::CancelledError("interrupted");
    if (--left_ == 0) promise_.set_value(Join());
  }

 private:
  absl::StatusOr<Digest> Join() const {
    const absl::StatusOr<Stamp> now = StampOf(file_.path);
    if (!now.ok() && !absl::IsNotFound(now.status())) return now.status();
    if (!now.ok() || *now != file_.stamp) {
      return absl::AbortedError(absl::StrCat(file_.path, " changed while it was being read"));
    }
    std::string digests;
    for (const absl::StatusOr<Digest>& piece : pieces_) {
      WEIR_RETURN_IF_ERROR(piece.status());
      digests += *piece;
    }
    return DigestOf(digests);
  }

  const SeenFile file_;
  std::vector<absl::StatusOr<Digest>> pieces_;
  std::atomic<size_t> left_;
  std::promise<absl::StatusOr<Digest>> promise_;
};

FileDigests::FileDigests(std::string project, std::string_view saved)
    : project_(std::move(project) + "/"), readers_(DefaultSlots()) {
  if (!absl::ConsumePrefix(&saved, kHeader)) return;
  for (const std::string_view line : absl::StrSplit(saved, '\n')) {
    const std::vector<std::string> words = absl::StrSplit(line, absl::MaxSplits(' ', 5));
    Stamp stamp;
    std::string path;
    if (words.size() != 6 || !absl::SimpleAtoi(words[1], &stamp.size) ||
        !absl::SimpleAtoi(words[2], &stamp.mtime_ns) ||
        !absl::SimpleAtoi(words[3], &stamp.ctime_ns) || !absl::CUnescape(words[5], &path)) {
      continue;
    }
    stamp.identity = words[4];
    if (!path.starts_with('/') && ObjectStoreFor(path) == nullptr) path.insert(0, project_);
    entries_[path] = {.stamp = std::move(stamp), .digest = Ready(words[0]), .is_used = false};
  }
}

FileDigests::Future FileDigests::Read(const SeenFile& file) {
  const auto reading = std::make_shared<Reading>(file);
  Future digest = reading->future();
  for (size_t index = 0; index < reading->pieces(); ++index) {
    readers_.Add([=, this] { reading->ReadPiece(index, !closing_ && !Interrupted()); });
  }
  return digest;
}

FileDigests::Future FileDigests::Find(const SeenFile& file) {
  std::unique_lock lock(mu_);
  const auto is_known = [&] {
    const auto found = entries_.find(file.path);
    return found != entries_.end() && found->second.stamp == file.stamp;
  };
  if (!is_known()) {
    lock.unlock();
    const bool is_lasting = AwaitNextTick(file.stamp);
    lock.lock();
    if (!is_known()) entries_[file.path] = {file.stamp, Read(file), is_lasting};
    has_news_ |= is_lasting;
  }
  Entry& entry = entries_[file.path];
  entry.is_used = true;
  return entry.digest;
}

void FileDigests::Start(const Snapshot& snapshot) {
  for (const SeenFile& file : snapshot.files) {
    if (file.digest.empty()) Find(file);
  }
}

absl::StatusOr<Digest> FileDigests::Get(const Snapshot& snapshot) {
  Start(snapshot);
  std::vector<std::string> texts = {snapshot.is_folder ? "folder" : "files"};
  for (const SeenFile& file : snapshot.files) {
    // They only list the other files, with the ids of runs.
    if (file.name == kSuccessName || file.name == kStoreManifestName) continue;
    texts.push_back(file.name);
    WEIR_ASSIGN_OR_RETURN(texts.emplace_back(), file.digest.empty()
                                                    ? Find(file).get()
                                                    : absl::StatusOr<Digest>(file.digest));
  }
  return DigestOfAll(texts);
}

absl::Status FileDigests::Fill(Snapshot& snapshot) {
  std::vector<std::pair<SeenFile*, Future>> readings;
  for (SeenFile& file : snapshot.files) {
    if (file.digest.empty()) readings.emplace_back(&file, Read(file));
  }
  for (const auto& [file, digest] : readings) {
    WEIR_ASSIGN_OR_RETURN(file->digest, absl::StatusOr<Digest>(digest.get()));
  }
  return absl::OkStatus();
}

void FileDigests::Remember(const std::string& path, const Stamp& stamp, Digest digest) {
  const std::scoped_lock lock(mu_);
  entries_[path] = {stamp, Ready(std::move(digest))};
  has_news_ = true;
}

std::string FileDigests::Save() {
  const std::scoped_lock lock(mu_);
  if (!std::exchange(has_news_, false)) return "";
  std::string text(kHeader);
  for (const auto& [path, entry] : entries_) {
    const bool is_read =
        entry.digest.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
    if (!entry.is_lasting || !is_read || !entry.digest.get().ok()) continue;
    const Stamp& stamp = entry.stamp;
    // Other steps or pipelines may need those that this run did not.
    if (!entry.is_used && ObjectStoreFor(path) == nullptr &&
        StampOf(path).value_or(Stamp()) != stamp) {
      continue;
    }
    absl::StrAppend(&text, *entry.digest.get(), " ", stamp.size, " ", stamp.mtime_ns, " ",
                    stamp.ctime_ns, " ", stamp.identity, " ",
                    absl::Utf8SafeCEscape(absl::StripPrefix(path, project_)), "\n");
  }
  return text;
}

}  // namespace weir::pipeline
