#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/io/file_system.h"
#include "engine/io/staging_folder.h"
#include "engine/pipeline/state/file_digests.h"
#include "engine/pipeline/state/lock.h"
#include "engine/pipeline/state/record.h"

namespace weir::pipeline {

// What runs remember: a folder, local or in a store, of records by key. Opening and reading it
// write nothing. Thread-safe after Acquire().
class State {
 public:
  // `project` is the pipeline's folder. An empty `folder` is .weir inside it.
  State(std::string project, const std::string& folder);

  bool Exists() const;

  // A product has its path from the project's folder as its key. One outside has its absolute path
  // too, since there is no telling whether it moves with the project.
  std::vector<std::string> KeysOf(const std::string& product) const;
  // A record that is missing or damaged has no makings.
  absl::StatusOr<Record> Load(const std::string& key) const;
  FileDigests& digests();
  // A local folder in which a step may keep its progress. It need not exist.
  std::string ProgressFolder(const std::string& key) const;
  void DropProgress(const std::string& key) const;

  // Waits until no other run holds one of `keys`, and holds them until Release().
  absl::Status Acquire(const std::vector<std::string>& keys);
  // Also saves the digests of files.
  void Release();

  // REQUIRES: the key is held.
  absl::Status Save(const Record& record) const;
  absl::Status Remove(const std::string& key) const;

 private:
  std::string PathOf(const std::string& key) const;
  absl::Status Replace(const std::string& path, const std::string& text) const;

  const std::string project_;
  const std::string folder_;
  const ObjectStore* const store_;  // Null for a local folder.
  std::once_flag digests_loaded_;
  std::optional<FileDigests> digests_;
  std::unique_ptr<Lock> lock_;
  std::unique_ptr<StagingFolder> drafts_;
};

}  // namespace weir::pipeline
