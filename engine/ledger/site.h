#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/io/file.h"
#include "engine/ledger/database.h"
#include "engine/ledger/root.h"

namespace weir::ledger {

// Where a ledger's jobs keep things.
struct Site {
  // A copy of an input that cannot be read from the middle.
  std::string SpoolPath(int64_t job) const;
  // The results of a job whose output is written at the end.
  std::string JournalPath(int64_t job) const;
  // A file with no name, which is gone once it is closed.
  absl::StatusOr<File> Scratch() const;

  Root root;
  std::string folder;  // The ledger's own.
  std::unique_ptr<Database> database;
};

int64_t RandomId();

}  // namespace weir::ledger
