#pragma once

// Makes the runs that share a state take turns at each of its records.

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/io/file_system.h"
#include "engine/pipeline/state/digest.h"

namespace weir::pipeline {

// Destruction releases it, and so does the death of its process.
class Lock {
 public:
  virtual ~Lock() = default;

  // Takes all of its records, or none if another run holds one. Does not wait.
  virtual absl::StatusOr<bool> TryAcquire() = 0;
  // Fails if other runs may have taken this one for dead. Thread-safe.
  virtual absl::Status CheckHeld() const { return absl::OkStatus(); }
};

// `records` are the digests of their keys. A local `folder` must exist.
absl::StatusOr<std::unique_ptr<Lock>> NewLocalLock(const std::string& folder,
                                                   const std::vector<Digest>& records);
std::unique_ptr<Lock> NewStoreLock(const ObjectStore& store, const std::string& folder,
                                   const std::vector<Digest>& records);

}  // namespace weir::pipeline
