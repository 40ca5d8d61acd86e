#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/synchronization/mutex.h"

namespace weir {

// The files that drivers have sent, by digest. Past its capacity it drops the least recently used.
// Files come and go as hard links, so dropping one disturbs no session. Thread-safe.
class FileCache {
 public:
  // `folder` exists, on the file system of every path below.
  FileCache(std::string folder, int64_t capacity)
      : folder_(std::move(folder)), capacity_(capacity) {}

  // Makes `path` the file with this digest. False if there is none, or it has been damaged.
  bool Get(const std::string& digest, const std::string& path);

  // Keeps the file at `path` if it can. REQUIRES: `digest` was computed from the file.
  void Put(const std::string& digest, int64_t size, const std::string& path);

 private:
  struct Entry {
    std::string digest;
    int64_t size;
  };

  std::string PathOf(const std::string& digest) const { return folder_ + "/" + digest; }
  bool Link(const std::string& digest, const std::string& path);
  void Drop(const std::string& digest) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_);

  const std::string folder_;
  const int64_t capacity_;
  absl::Mutex mu_;
  std::deque<Entry> entries_ ABSL_GUARDED_BY(mu_);  // The least recently used comes first.
  int64_t size_ ABSL_GUARDED_BY(mu_) = 0;
};

}  // namespace weir
