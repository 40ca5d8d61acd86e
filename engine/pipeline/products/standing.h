#pragma once

// What lies at a product's path, and whether Weir put it there.

#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "engine/pipeline/state/record.h"
#include "engine/pipeline/state/snapshot.h"
#include "engine/pipeline/state/state.h"

namespace weir::pipeline {

struct Standing {
  enum class Kind : uint8_t {
    kMissing,     // Or an empty folder that Weir did not make.
    kIntact,      // As a step left it.
    kIncomplete,  // A run died while it replaced a folder in a store.
    kEdited,
    kForeign
  };

  Kind kind = Kind::kMissing;
  std::optional<Snapshot> snapshot;  // Unless there is nothing.
  std::optional<Making> making;      // That of an intact product, and otherwise the latest.

  bool needs_force() const { return kind == Kind::kEdited || kind == Kind::kForeign; }
};

// Empty if there is nothing at `path`.
absl::StatusOr<std::optional<Snapshot>> LookAt(const std::string& path);

// Needs no lock: a run that commits meanwhile does not make the product seem edited.
absl::StatusOr<Standing> Examine(State& state, const std::string& path);

}  // namespace weir::pipeline
