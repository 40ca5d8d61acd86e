#pragma once

// A job's output, and the rule that makes each result appear in it once: bytes are appended and
// synced, and then one commit records both the ids and the file's new length. Whatever lies past
// the recorded length was never acknowledged, and is cut off.

#include <string>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/ledger/book.h"
#include "engine/ledger/encoder.h"
#include "engine/ledger/site.h"
#include "engine/ledger/spec.h"

namespace weir::ledger {

absl::StatusOr<Mark> MarkOf(const File& file, int64_t size);

// Keeps `charter` and `progress` equal to what is stored. Not thread-safe.
class JobOutput {
 public:
  using Entry = Book::Entry;

  JobOutput(const Site& site, const OutputSpec& spec, Charter& charter, Progress& progress)
      : site_(site), spec_(spec), charter_(charter), progress_(progress) {}

  // FailedPrecondition if the file is not as the job left it.
  absl::Status Check();

  // Stores `results` and makes `entry`, or does neither. Sync the database before acknowledging.
  absl::Status Add(absl::Span<const Result> results, Entry entry);

  // Writes a deferred output from the journal, in place of any earlier version.
  absl::Status Assemble();

  // Cuts off what was not acknowledged. From then on, bytes that appear are somebody else's.
  absl::Status Rest();

  // Forgets all results, and removes the file, or cuts it back to what it held before the job.
  absl::Status Remove(Entry entry);

 private:
  absl::StatusOr<File> Open();
  bool HasEarlierRows() const;
  absl::Status CutBack(Entry entry);
  absl::Status Commit(const std::string& columns, Entry entry,
                      Durability durability = Durability::kSynced);
  absl::Status Append(File& file, std::string_view bytes) const;
  absl::Status WriteJournalTo(File& file);

  const Site& site_;
  const OutputSpec& spec_;
  Charter& charter_;
  Progress& progress_;
  bool may_have_tail_ = progress_.is_writing;  // After a crash, or a write that failed.
};

}  // namespace weir::ledger
