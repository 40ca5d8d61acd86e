#pragma once

// Hands the records of files to outside workers, and writes their results. routes.h puts it on
// HTTP.

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/base/thread_annotations.h"
#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "engine/ledger/access.h"
#include "engine/ledger/job.h"
#include "engine/ledger/site.h"
#include "engine/ledger/spec.h"

namespace weir::ledger {

struct LedgerOptions {
  std::string root;
  std::string state;                 // Its own folder. Empty takes .weir-ledger in the root.
  std::vector<std::string> secrets;  // Files that no job may name.
  std::vector<std::string> users;    // Each gets a folder in the root.
  int64_t lease_ms = 300'000;        // These two are for jobs that do not say.
  int attempts = 3;
};

struct Opening {
  enum class IfExists : uint8_t { kRefuse, kJoin, kRepair, kReplace };

  std::string name;
  JobRequest request;
  IfExists if_exists = IfExists::kRefuse;
  bool takes_output = false;  // From another of the caller's jobs.
  std::string receipt;  // If the job was made with this, the request is a repeat and does nothing.
};

// Thread-safe. It must outlive the jobs that it returns.
class Ledger {
 public:
  // Only one process at a time can have a ledger's folder.
  static absl::StatusOr<std::unique_ptr<Ledger>> Open(const LedgerOptions& options);

  absl::StatusOr<std::shared_ptr<Job>> Start(const Caller& caller, const Opening& opening);

  // NotFound or PermissionDenied. A caller that may only `look` needs no token of an ownerless job.
  enum class Purpose : uint8_t { kLook, kUse };
  absl::StatusOr<std::shared_ptr<Job>> Find(const Caller& caller, const std::string& name,
                                            Purpose purpose = Purpose::kUse) const;
  // By name.
  std::vector<std::shared_ptr<Job>> List(const Caller& caller, Purpose purpose) const;

  absl::Status Erase(const std::shared_ptr<Job>& job, bool removes_output);

 private:
  explicit Ledger(LedgerOptions options) : options_(std::move(options)) {}

  absl::Status Load();
  void RemoveStrayFiles() const;
  absl::StatusOr<std::shared_ptr<Job>> Create(const Caller& caller, const Opening& opening,
                                              const JobSpec& spec,
                                              const std::shared_ptr<Job>& replaced);
  absl::Status CheckInputIsFinished(const Caller& caller, const Charter& charter,
                                    const InputSpec& spec) const;
  absl::StatusOr<File> ClaimOutput(const Caller& caller, const Opening& opening,
                                   const JobSpec& spec, Charter& charter);

  const LedgerOptions options_;
  File lock_;
  Site site_;
  absl::Mutex claims_;  // Held from a job's claim to an output until the job is listed.
  mutable absl::Mutex mutex_;
  std::map<std::string, std::shared_ptr<Job>> jobs_ ABSL_GUARDED_BY(mutex_);
  std::set<std::string> starting_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace weir::ledger
