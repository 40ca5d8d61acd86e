#include "worker/file_cache.h"

#include <unistd.h>

#include <algorithm>

#include "absl/status/statusor.h"
#include "engine/cluster/program_files.h"
#include "engine/io/file.h"

namespace weir {

bool FileCache::Get(const std::string& digest, const std::string& path) {
  if (!Link(digest, path)) return false;
  const absl::StatusOr<File> file = File::OpenForRead(path);
  if (file.ok() && DigestOf(*file).value_or("") == digest) return true;
  unlink(path.c_str());
  const absl::MutexLock lock(mu_);
  Drop(digest);
  return false;
}

void FileCache::Put(const std::string& digest, int64_t size, const std::string& path) {
  if (size > capacity_) return;
  const absl::MutexLock lock(mu_);
  Drop(digest);
  if (link(path.c_str(), PathOf(digest).c_str()) != 0) return;
  entries_.push_back({digest, size});
  size_ += size;
  while (size_ > capacity_) Drop(entries_.front().digest);
}

bool FileCache::Link(const std::string& digest, const std::string& path) {
  const absl::MutexLock lock(mu_);
  const auto entry = std::ranges::find(entries_, digest, &Entry::digest);
  if (entry == entries_.end()) return false;
  std::rotate(entry, entry + 1, entries_.end());
  return link(PathOf(digest).c_str(), path.c_str()) == 0;
}

void FileCache::Drop(const std::string& digest) {
  const auto entry = std::ranges::find(entries_, digest, &Entry::digest);
  if (entry == entries_.end()) return;
  unlink(PathOf(digest).c_str());
  size_ -= entry->size;
  entries_.erase(entry);
}

}  // namespace weir
