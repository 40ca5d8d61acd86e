#pragma once

#include <atomic>
#include <future>
#include <map>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "engine/pipeline/state/digest.h"
#include "engine/pipeline/state/snapshot.h"
#include "engine/pipeline/state/thread_pool.h"

namespace weir::pipeline {

// The digests of files' content, each computed once for a stamp, in the background. Thread-safe.
class FileDigests {
 public:
  // `saved` is what Save() gave in an earlier run, or anything else, which is ignored. Files inside
  // `project` are saved by their path from there.
  FileDigests(std::string project, std::string_view saved);
  ~FileDigests() { closing_ = true; }

  // Begins to read the files that it does not know. A file that was written a moment ago could be
  // written again with no change of its stamp, so this first waits for that moment to pass: once it
  // returns, whoever reads the files and then finds the same stamps has read the same content.
  void Start(const Snapshot& snapshot);
  // Of the files' names and content. Aborted if one has changed since the snapshot.
  absl::StatusOr<Digest> Get(const Snapshot& snapshot);

  // Fills in the digest of each file, and remembers none. REQUIRES: nothing writes to the files.
  absl::Status Fill(Snapshot& snapshot);
  // REQUIRES: any later write would change the stamp.
  void Remember(const std::string& path, const Stamp& stamp, Digest digest);

  // Empty if there is nothing new.
  std::string Save();

 private:
  using Future = std::shared_future<absl::StatusOr<Digest>>;
  struct Entry {
    Stamp stamp;
    Future digest;
    bool is_lasting = true;  // Otherwise its stamp cannot be trusted in another run.
    bool is_used = true;
  };
  class Reading;

  Future Find(const SeenFile& file);
  Future Read(const SeenFile& file);

  const std::string project_;  // With a trailing slash.
  std::mutex mu_;
  std::map<std::string, Entry> entries_;  // By absolute path.
  bool has_news_ = false;
  std::atomic<bool> closing_ = false;
  ThreadPool readers_;  // Last, since its tasks use the others.
};

}  // namespace weir::pipeline
