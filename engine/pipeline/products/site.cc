#include "engine/pipeline/products/site.h"

#include "absl/strings/strip.h"

namespace weir::pipeline {

absl::StatusOr<std::unique_ptr<Site>> Site::Open(const std::string& product) {
  const std::string path(absl::StripSuffix(product, "/"));
  const ObjectStore* store = ObjectStoreFor(path);
  return store != nullptr ? OpenStoreSite(*store, path) : OpenLocalSite(path);
}

void ClearDeadSites(const std::vector<std::string>& products) {
  std::vector<std::string> local;
  std::vector<std::string> stored;
  for (const std::string& product : products) {
    (ObjectStoreFor(product) != nullptr ? stored : local)
        .emplace_back(absl::StripSuffix(product, "/"));
  }
  ClearDeadLocalSites(local);
  ClearDeadStoreSites(stored);
}

}  // namespace weir::pipeline
