#pragma once

// A job's records, by id.

#include <cstdint>
#include <list>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/ledger/book.h"
#include "engine/ledger/site.h"
#include "engine/ledger/spec.h"

namespace weir::ledger {

// Reads a new job's input through, to count, cut and fingerprint it. Fills the charter's part about
// the input, and returns the pieces.
absl::StatusOr<std::vector<InputPiece>> SurveyInput(const Site& site, const InputSpec& spec,
                                                    Charter& charter);

// Not thread-safe. The arguments must outlive it.
class JobInput {
 public:
  JobInput(const Site& site, const InputSpec& spec, Charter& charter)
      : site_(site), spec_(spec), charter_(charter) {}

  // FailedPrecondition if the file is not what it was. Only one that has been touched is read.
  absl::Status CheckUnchanged() { return OpenUnchanged().status(); }

  // As readers.h defines it. Valid until the next call. REQUIRES: the job has this id.
  absl::StatusOr<std::string_view> Line(int64_t id);

  // Frees the memory and the files that it holds.
  void Rest();

 private:
  struct Page : Range {
    int64_t offset = 0;
    int64_t bytes = 0;
  };
  // A piece's lines. They are on disk, because one row group can be larger than memory.
  struct Decoded : Range {
    File file;
    std::vector<Page> pages;
  };

  absl::StatusOr<File> OpenUnchanged();
  absl::StatusOr<Decoded> Decode(int64_t id);
  absl::Status LoadPage(int64_t id);

  const Site& site_;
  const InputSpec& spec_;
  Charter& charter_;
  std::string changed_stamp_;
  std::list<Decoded> decoded_;  // The latest first.
  int64_t first_line_ = 0;
  std::string page_;
  std::vector<std::string_view> lines_;
};

}  // namespace weir::ledger
