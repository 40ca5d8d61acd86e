#pragma once

// One job: leases of its records, and their results.

#include <atomic>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "engine/ledger/book.h"
#include "engine/ledger/input.h"
#include "engine/ledger/output.h"

namespace weir::ledger {

struct BatchRequest {
  int64_t records = 100;
  int64_t bytes = int64_t{4} << 20;  // A batch ends with the record that passes this.
  // The worker's own name for the lease, so that asking again gives the same batch. May be empty.
  std::string lease;
  absl::Duration wait;  // For records, while others hold leases.
};

struct Batch {
  std::string json = "[]";  // [[id, record], ...]
  std::string lease;
  int64_t lease_ms = 0;
};

struct Delivery {
  std::vector<Result> results;
  std::string lease;        // May be empty.
  bool is_partial = false;  // More results of the batch follow, so nothing counts as omitted.
  std::string receipt;      // In a job with no input, a second delivery with this is dropped.
};

struct Failure {
  int64_t id = 0;
  std::string reason;
};

struct Report {
  bool is_complete = false;
  std::optional<int64_t> total;
  int64_t served = 0;  // And not yet answered.
  int64_t waiting = 0;
  int64_t received = 0;
  int64_t skipped = 0;
  int64_t failed = 0;
  double rate = 0;  // Records a second, of late.
  std::optional<double> seconds_left;
  std::string warning;
  std::string problem;  // What keeps the job from going on.
};

absl::Status UnknownJob(std::string_view name);

// Thread-safe. InvalidArgument is the caller's mistake, and FailedPrecondition a file that changed.
class Job {
 public:
  // Takes up a stored job, where a crash or a stop left it.
  static absl::StatusOr<std::shared_ptr<Job>> Load(const Site& site, Charter charter);
  Job(const Site& site, Charter charter, Progress progress, absl::StatusOr<JobSpec> spec);
  ~Job();

  int64_t id() const { return charter_.id; }
  const std::string& name() const { return charter_.name; }
  const std::string& owner() const { return charter_.owner; }
  const std::string& token_digest() const { return charter_.token_digest; }
  // Both are from the root. Empty if it has none, or no longer.
  std::string input() const;
  std::string output() const;
  // As of the last call.
  bool is_complete() const { return is_complete_; }

  absl::StatusOr<Batch> Serve(const BatchRequest& request);
  // Returns the number of records that the lease still holds.
  absl::StatusOr<int64_t> Renew(std::string_view lease);
  // Gives records back unfinished, at no cost in attempts.
  absl::Status Release(std::string_view lease);
  // Once it returns, the results are on disk.
  absl::Status Receive(Delivery delivery);
  // Marks all that it can, even if it then reports an id that it could not. With a `lease`, ids
  // that are done or that another lease holds are passed over.
  absl::Status MarkFailed(std::vector<Failure> failures, std::string_view lease);

  absl::StatusOr<Report> MakeReport();
  absl::StatusOr<std::vector<Span>> Failures(int64_t from_id, int64_t limit);

  // Fails unless `spec` means the same work, and the files are as the job left them.
  absl::Status Join(const JobSpec& spec);
  // The same, and then all that is leased or failed is served again.
  absl::Status Repair(const JobSpec& spec);
  // Ends all leases. Removing the output forgets the results too.
  absl::Status Clean(bool removes_output);
  // Lets another job have the output. Unless `is_forced`, only if this one has been cleaned.
  absl::StatusOr<bool> YieldOutput(bool is_forced);
  // Every later call fails.
  absl::Status Erase(bool removes_output);

 private:
  struct Sample {
    absl::Time time;
    int64_t done;
  };

  // Every call starts so: it checks that the job is usable, and ends the leases that are over.
  absl::Status Enter();
  absl::Status Commit(Durability durability, Book::Entry entry);
  absl::Status CheckFiles();
  absl::Status CheckSameWork(const JobSpec& spec) const;
  // Notices that all records are accounted for, and finishes the output.
  absl::Status Settle();

  absl::StatusOr<std::vector<Span>> Candidates(const BatchRequest& request);
  absl::StatusOr<bool> TryServe(const BatchRequest& request, Batch& batch);
  absl::Status ReceiveServed(Delivery delivery);
  absl::Status ReceiveUnserved(Delivery delivery);
  int64_t Done() const;
  void NoteRate();

  const Site& site_;
  const absl::Status usable_;  // A format that the job needs may not be in this program.
  const JobSpec spec_;
  std::atomic<bool> is_complete_ = false;
  std::atomic<bool> has_output_;

  absl::Mutex mutex_;  // Guards the rest, but for the charter's names, which never change.
  absl::CondVar changed_;
  Charter charter_;
  Progress progress_;
  std::optional<JobInput> input_;
  std::optional<JobOutput> output_;
  bool is_erased_ = false;
  absl::Status assembly_;  // The last attempt's failure.
  std::deque<Sample> samples_;
};

int64_t NowMs();

}  // namespace weir::ledger
