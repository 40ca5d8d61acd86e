#pragma once

// The place of one product, on a local file system or in a store.

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/io/file_system.h"
#include "engine/pipeline/state/snapshot.h"

namespace weir::pipeline {

// A hidden staging folder beside the product, which destruction removes. Not thread-safe.
class Site {
 public:
  static absl::StatusOr<std::unique_ptr<Site>> Open(const std::string& product);
  virtual ~Site() = default;

  // Workers can write below it, if they can write the product.
  virtual const std::string& staging() const = 0;

  // Keeps other runs on the same file system from replacing the product, until destruction.
  virtual void Reserve() {}
  // Whether a death during Publish() leaves the old product or the new, and nothing in between.
  virtual bool IsAtomic(const Snapshot& /*staged*/) const { return true; }
  // Replaces the product by what lies at `path`, which `staged` shows. A local product's `path` is
  // below staging().
  virtual absl::Status Publish(const std::string& path, const Snapshot& staged) = 0;
  virtual absl::Status Remove() = 0;
};

// Removes the staging folders that dead runs have left beside `products`.
// REQUIRES: the state's lock on them is held.
void ClearDeadSites(const std::vector<std::string>& products);

// The halves of the two above. No path ends in a slash.
absl::StatusOr<std::unique_ptr<Site>> OpenLocalSite(const std::string& product);
std::unique_ptr<Site> OpenStoreSite(const ObjectStore& store, const std::string& product);
void ClearDeadLocalSites(const std::vector<std::string>& products);
void ClearDeadStoreSites(const std::vector<std::string>& products);

}  // namespace weir::pipeline
