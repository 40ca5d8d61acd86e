#include "engine/pipeline/products/standing.h"

#include <utility>

#include "serde/status.h"

namespace weir::pipeline {
namespace {

using enum Standing::Kind;

absl::StatusOr<Standing> Compare(State& state, const std::string& path,
                                 const std::optional<Snapshot>& snapshot) {
  Standing standing = {.kind = kForeign, .snapshot = snapshot};
  for (const std::string& key : state.KeysOf(path)) {
    WEIR_ASSIGN_OR_RETURN(const Record record, state.Load(key));
    if (record.makings.empty()) continue;
    standing.kind = record.is_incomplete ? kIncomplete : kEdited;
    standing.making = record.makings.front();
    if (!snapshot.has_value() || record.is_incomplete) break;
    WEIR_ASSIGN_OR_RETURN(const Digest content, state.digests().Get(*snapshot));
    for (const Making& making : record.makings) {
      if (making.content == content) return Standing{kIntact, snapshot, making};
    }
  }
  if (!snapshot.has_value() || snapshot->files.empty()) standing.kind = kMissing;
  return standing;
}

}  // namespace

absl::StatusOr<std::optional<Snapshot>> LookAt(const std::string& path) {
  absl::StatusOr<Snapshot> snapshot = Snapshot::OfProduct(path);
  if (absl::IsNotFound(snapshot.status())) return std::nullopt;
  WEIR_RETURN_IF_ERROR(snapshot.status());
  return *std::move(snapshot);
}

absl::StatusOr<Standing> Examine(State& state, const std::string& path) {
  constexpr int kTries = 5;
  WEIR_ASSIGN_OR_RETURN(std::optional<Snapshot> snapshot, LookAt(path));
  for (int tries = 1;; ++tries) {
    // A commit writes the record first, so one that is read second knows what the snapshot shows.
    absl::StatusOr<Standing> standing = Compare(state, path, snapshot);
    if ((standing.ok() && !standing->needs_force()) || tries == kTries) return standing;
    WEIR_ASSIGN_OR_RETURN(std::optional<Snapshot> again, LookAt(path));
    if (again == snapshot) return standing;
    snapshot = std::move(again);
  }
}

}  // namespace weir::pipeline
