#pragma once

// What the state remembers of one product, or of one side effect. No I/O.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/state/digest.h"

namespace weir::pipeline {

// All that a step's result depends on.
struct Fingerprint {
  Digest digest;
  // Only to tell what changed, by the words that stand before "changed".
  std::map<std::string, Digest> parts;
  std::string doubt;  // Why an equal digest proves nothing, if so.
};

// One time that a step ran.
struct Making {
  Digest content;  // Of the product. Empty for a side effect.
  std::string port;
  std::string schema;  // As EncodeSchema() gives it. Empty if the product is no table.
  std::string run;     // The products of a step belong together only if one run made them.
  std::string release;
  Fingerprint fingerprint;
};

struct Record {
  std::string key;
  // A product is being replaced piece by piece, so whatever lies at its path is Weir's.
  bool is_incomplete = false;
  // The latest first. It is recorded before the product is replaced, so the one before it stays.
  std::vector<Making> makings;
};

std::string EncodeRecord(const Record& record);
// DataLoss if it is damaged, and FailedPrecondition if it is of a later version.
absl::StatusOr<Record> DecodeRecord(std::string_view text);

}  // namespace weir::pipeline
