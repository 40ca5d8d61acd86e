#pragma once

// Changes products and their records together, so that a death at any moment leaves each product
// old or new, and known as Weir's.

#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/products/site.h"
#include "engine/pipeline/products/standing.h"
#include "engine/pipeline/state/state.h"

namespace weir::pipeline {

// A finished file or folder that is to become a product.
struct Draft {
  // Reads it whole. REQUIRES: nothing writes to it any more.
  static absl::StatusOr<Draft> Seal(FileDigests& digests, const std::string& path);

  std::string path;
  Snapshot snapshot;  // With the digest of each file.
  Digest content;
};

struct Replacement {
  std::string product;
  std::unique_ptr<Site> site;
  Draft draft;
  Making making;
  Standing* standing = nullptr;  // As the run found the product. Commit() updates it.
};

// Replaces no product if one has been changed by another since the run found it.
absl::Status Commit(State& state, std::vector<Replacement> replacements);

// Removes a product, if there is one, and its record.
absl::Status Discard(State& state, const std::string& product, const Standing& standing);

}  // namespace weir::pipeline
