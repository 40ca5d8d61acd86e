#pragma once

// What is stored of a job, and the statements that read and change it.
//
// Ids from Progress::next on have not been served. Below it, only those that are not done are
// stored, as spans. So the book grows with the work under way and with failures, not with the
// input.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/ledger/database.h"
#include "engine/ledger/spec.h"

namespace weir::ledger {

absl::StatusOr<std::unique_ptr<Database>> OpenBooks(const std::string& path);

// The ids from `first`, up to but not including `stop`.
struct Range {
  int64_t size() const { return stop - first; }

  int64_t first = 0;
  int64_t stop = 0;
};

// Extends the last range if `id` follows it.
void AddId(std::vector<Range>& ranges, int64_t id);

struct Span : Range {
  enum State : int64_t {
    kLeased = 0,
    kWaiting = 1,
    kExpired = 2,  // Failed: it is out of attempts.
    kRefused = 3,  // Failed: a worker said so, or the record cannot be read.
  };

  static Span Unserved(Range range) { return {range, kWaiting, "", 0, 0, ""}; }

  auto Fields() { return std::tie(first, stop, state, lease, deadline, attempts, reason); }

  int64_t state = kWaiting;
  std::string lease;     // The last that held it.
  int64_t deadline = 0;  // In milliseconds since 1970. Zero unless it is leased.
  int64_t attempts = 0;
  std::string reason;
};

// Records that can be read without those before them.
struct InputPiece : Range {
  auto Fields() { return std::tie(first, stop, begin, end); }

  int64_t begin = 0;  // In the format's own unit.
  int64_t end = 0;
};

// The length of a file that is only appended to, and a hash of its last bytes.
struct Mark {
  bool operator==(const Mark&) const = default;

  int64_t size = 0;
  int64_t seal = 0;
};

// What seldom changes.
struct Charter {
  auto Fields() {
    return std::tie(id, name, owner, token_digest, request.reader, request.writer, request.mode,
                    request.metadata, lease_ms, attempts, input_path, input_stamp, input_digest,
                    input_schema, is_spooled, total, warning, output_path, base.size, base.seal,
                    columns, has_lost_output);
  }

  int64_t id = 0;  // Random, so that it tells this job from an earlier one of the same name.
  std::string name;
  std::string owner;
  std::string token_digest;
  JobRequest request;
  int64_t lease_ms = 0;
  int64_t attempts = 0;

  std::string input_path;  // From the owner's home, as `output_path` is.
  std::string input_stamp;
  std::string input_digest;
  std::string input_schema;
  bool is_spooled = false;
  int64_t total = 0;
  std::string warning;

  std::string output_path;
  Mark base;            // What the output held before the job.
  std::string columns;  // See Encoder.
  bool has_lost_output = false;
};

struct Progress {
  auto Fields() {
    return std::tie(next, received, skipped, output.size, output.seal, journal_size, is_writing,
                    is_assembled, is_cleaned);
  }

  int64_t next = 0;
  int64_t received = 0;
  int64_t skipped = 0;  // Done, with no output.
  Mark output;
  int64_t journal_size = 0;
  bool is_writing = false;  // Bytes past `output` are ours, and were never acknowledged.
  bool is_assembled = false;
  bool is_cleaned = false;
};

// One job's part of the database, for the length of a transaction.
class Book {
 public:
  Book(Database& database, int64_t job, Durability durability = Durability::kWritten)
      : transaction_(database, durability), job_(job) {}

  static absl::StatusOr<std::vector<Charter>> Charters(Database& database);

  // Changes the book, and the progress that will be saved in the same commit.
  using Entry = absl::FunctionRef<void(Book&, Progress&)>;

  absl::Status Commit() { return transaction_.Commit(); }
  // Makes `entry` first. `progress` changes only if the commit succeeds.
  absl::Status Commit(Progress& progress, Entry entry);

  void Save(Charter charter);
  void Save(Progress progress);
  Progress LoadProgress();
  void Erase();

  void Add(const InputPiece& piece);
  InputPiece PieceOf(int64_t id);

  // REQUIRES: it overlaps no other.
  void Add(const Span& span);
  // Both return the parts of spans that lie in `range`, in order. The second removes them.
  std::vector<Span> Within(Range range);
  std::vector<Span> Cut(Range range);
  std::vector<Span> OfLease(std::string_view lease);
  std::vector<Span> Waiting(int64_t limit);
  std::vector<Span> Failed(int64_t from_id, int64_t limit);
  int64_t Count(Span::State state);
  bool HasAny(Span::State least, Span::State most);

  // Returns the number of records that the lease still holds.
  int64_t Renew(std::string_view lease, int64_t deadline);
  void Release(std::string_view lease);
  void Expire(int64_t now, int64_t attempts, std::string_view reason);
  void ForgetExpired(int64_t now);
  void Prolong(int64_t least_deadline);
  // Spans in a state up to `most` wait again, with all their attempts before them.
  void Reopen(Span::State most);
  void ForgetSpans();

  // Only the latest 100,000 of all jobs are kept.
  void AddReceipt(std::string_view key);
  bool HasReceipt(std::string_view key);

 private:
  std::vector<Span> Overlapping(Range range);

  Transaction transaction_;
  const int64_t job_;
};

}  // namespace weir::ledger
