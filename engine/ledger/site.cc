#include "engine/ledger/site.h"

#include <unistd.h>

#include "absl/random/random.h"
#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir::ledger {

std::string Site::SpoolPath(int64_t job) const {
  return absl::StrCat(folder, "/job-", job, ".input");
}

std::string Site::JournalPath(int64_t job) const {
  return absl::StrCat(folder, "/job-", job, ".results");
}

absl::StatusOr<File> Site::Scratch() const {
  WEIR_ASSIGN_OR_RETURN(File file,
                        File::Create(absl::StrCat(folder, "/job-", RandomId(), ".scratch")));
  unlink(file.path().c_str());
  return file;
}

int64_t RandomId() {
  thread_local absl::BitGen random;
  return absl::Uniform<int64_t>(random, 1, int64_t{1} << 47);
}

}  // namespace weir::ledger
