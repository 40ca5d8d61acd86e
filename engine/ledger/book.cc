#include "engine/ledger/book.h"

#include <algorithm>

#include "serde/status.h"

namespace weir::ledger {
namespace {

constexpr int kFormatVersion = 1;

// The columns are in the order of each struct's Fields().
constexpr const char* kSchema = R"(
  CREATE TABLE jobs(id INTEGER PRIMARY KEY, name UNIQUE, owner, token_digest, reader, writer, mode,
    metadata, lease_ms, attempts, input_path, input_stamp, input_digest, input_schema, is_spooled,
    total, warning, output_path, base_size, base_seal, columns, has_lost_output);
  CREATE TABLE progress(next, received, skipped, output_size, output_seal, journal_size, is_writing,
    is_assembled, is_cleaned, job INTEGER PRIMARY KEY);
  CREATE TABLE pieces(first, stop, begin_at, end_at, job, PRIMARY KEY(job, stop)) WITHOUT ROWID;
  CREATE TABLE spans(first, stop, state, lease, deadline, attempts, reason, job,
    PRIMARY KEY(job, stop)) WITHOUT ROWID;
  CREATE INDEX by_state ON spans(job, state, deadline, stop, first);
  CREATE INDEX by_lease ON spans(job, lease);
  CREATE TABLE receipts(key, job, UNIQUE(job, key));)";

void Clip(std::vector<Span>& spans, Range range) {
  for (Span& span : spans) {
    span.first = std::max(span.first, range.first);
    span.stop = std::min(span.stop, range.stop);
  }
}

}  // namespace

absl::StatusOr<std::unique_ptr<Database>> OpenBooks(const std::string& path) {
  return Database::Open(path, kFormatVersion, kSchema);
}

void AddId(std::vector<Range>& ranges, int64_t id) {
  if (ranges.empty() || ranges.back().stop != id) ranges.push_back({.first = id});
  ranges.back().stop = id + 1;
}

absl::StatusOr<std::vector<Charter>> Book::Charters(Database& database) {
  Transaction transaction(database);
  std::vector<Charter> charters = transaction.Select<Charter>("SELECT * FROM jobs");
  WEIR_RETURN_IF_ERROR(transaction.Commit());
  return charters;
}

absl::Status Book::Commit(Progress& progress, Entry entry) {
  Progress changed = progress;
  entry(*this, changed);
  Save(changed);
  WEIR_RETURN_IF_ERROR(Commit());
  progress = changed;
  return absl::OkStatus();
}

void Book::Save(Charter charter) {
  const auto save = [&](const auto&... fields) {
    transaction_.Run("REPLACE INTO jobs VALUES(?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)",
                     fields...);
  };
  std::apply(save, charter.Fields());
}

void Book::Save(Progress progress) {
  const auto save = [&](const auto&... fields) {
    transaction_.Run("REPLACE INTO progress VALUES(?,?,?,?,?,?,?,?,?,?)", fields..., job_);
  };
  std::apply(save, progress.Fields());
}

Progress Book::LoadProgress() {
  const auto rows = transaction_.Select<Progress>("SELECT * FROM progress WHERE job = ?", job_);
  return rows.empty() ? Progress() : rows[0];
}

void Book::Erase() {
  ForgetSpans();
  transaction_.Run("DELETE FROM pieces WHERE job = ?", job_);
  transaction_.Run("DELETE FROM progress WHERE job = ?", job_);
  transaction_.Run("DELETE FROM jobs WHERE id = ?", job_);
}

void Book::Add(const InputPiece& piece) {
  transaction_.Run("INSERT INTO pieces VALUES(?,?,?,?,?)", piece.first, piece.stop, piece.begin,
                   piece.end, job_);
}

InputPiece Book::PieceOf(int64_t id) {
  const auto rows = transaction_.Select<InputPiece>(
      "SELECT * FROM pieces WHERE job = ? AND stop > ? ORDER BY stop LIMIT 1", job_, id);
  return rows.empty() ? InputPiece() : rows[0];
}

void Book::Add(const Span& span) {
  transaction_.Run("INSERT INTO spans VALUES(?,?,?,?,?,?,?,?)", span.first, span.stop, span.state,
                   span.lease, span.deadline, span.attempts, span.reason, job_);
}

std::vector<Span> Book::Overlapping(Range range) {
  return transaction_.Select<Span>(
      "SELECT * FROM spans WHERE job = ?1 AND stop > ?2 AND first < ?3 AND stop <= "
      "coalesce((SELECT min(stop) FROM spans WHERE job = ?1 AND stop >= ?3), ?3) ORDER BY stop",
      job_, range.first, range.stop);
}

std::vector<Span> Book::Within(Range range) {
  std::vector<Span> spans = Overlapping(range);
  Clip(spans, range);
  return spans;
}

std::vector<Span> Book::Cut(Range range) {
  std::vector<Span> spans = Overlapping(range);
  if (spans.empty()) return spans;
  transaction_.Run("DELETE FROM spans WHERE job = ? AND stop BETWEEN ? AND ?", job_,
                   spans.front().stop, spans.back().stop);
  if (Span before = spans.front(); before.first < range.first) {
    before.stop = range.first;
    Add(before);
  }
  if (Span after = spans.back(); after.stop > range.stop) {
    after.first = range.stop;
    Add(after);
  }
  Clip(spans, range);
  return spans;
}

std::vector<Span> Book::OfLease(std::string_view lease) {
  return transaction_.Select<Span>(
      "SELECT * FROM spans INDEXED BY by_lease WHERE job = ? AND lease = ? ORDER BY stop", job_,
      lease);
}

std::vector<Span> Book::Waiting(int64_t limit) {
  return transaction_.Select<Span>(
      "SELECT * FROM spans INDEXED BY by_state WHERE job = ? AND state = ? AND deadline = 0 "
      "ORDER BY stop LIMIT ?",
      job_, Span::kWaiting, limit);
}

std::vector<Span> Book::Failed(int64_t from_id, int64_t limit) {
  return transaction_.Select<Span>(
      "SELECT * FROM spans WHERE job = ? AND stop > ? AND +state >= ? ORDER BY stop LIMIT ?", job_,
      from_id, Span::kExpired, limit);
}

int64_t Book::Count(Span::State state) {
  return transaction_.Number(
      "SELECT sum(stop - first) FROM spans INDEXED BY by_state WHERE job = ? AND state = ?", job_,
      state);
}

bool Book::HasAny(Span::State least, Span::State most) {
  return transaction_.Number(
             "SELECT 1 FROM spans INDEXED BY by_state WHERE job = ? AND state BETWEEN ? AND ? "
             "LIMIT 1",
             job_, least, most) != 0;
}

// Records that have expired, but that nobody else has taken, come back to the lease.
int64_t Book::Renew(std::string_view lease, int64_t deadline) {
  transaction_.Run(
      "UPDATE spans INDEXED BY by_lease SET state = ?, deadline = ?, reason = '' "
      "WHERE job = ? AND lease = ? AND state <= ?",
      Span::kLeased, deadline, job_, lease, Span::kExpired);
  return transaction_.Number(
      "SELECT sum(stop - first) FROM spans INDEXED BY by_lease "
      "WHERE job = ? AND lease = ? AND state = ?",
      job_, lease, Span::kLeased);
}

void Book::Release(std::string_view lease) {
  transaction_.Run(
      "UPDATE spans INDEXED BY by_lease SET state = ?, deadline = 0, "
      "attempts = max(attempts - 1, 0) WHERE job = ? AND lease = ? AND state = ?",
      Span::kWaiting, job_, lease, Span::kLeased);
}

void Book::Expire(int64_t now, int64_t attempts, std::string_view reason) {
  transaction_.Run(
      "UPDATE spans INDEXED BY by_state SET deadline = 0, state = iif(attempts < ?1, ?2, ?3), "
      "reason = iif(attempts < ?1, '', ?4) WHERE job = ?5 AND state = ?6 AND deadline <= ?7",
      attempts, Span::kWaiting, Span::kExpired, reason, job_, Span::kLeased, now);
}

void Book::ForgetExpired(int64_t now) {
  transaction_.Run(
      "DELETE FROM spans INDEXED BY by_state WHERE job = ? AND state = ? AND deadline <= ?", job_,
      Span::kLeased, now);
}

void Book::Prolong(int64_t least_deadline) {
  transaction_.Run(
      "UPDATE spans INDEXED BY by_state SET deadline = max(deadline, ?) "
      "WHERE job = ? AND state = ?",
      least_deadline, job_, Span::kLeased);
}

void Book::Reopen(Span::State most) {
  transaction_.Run(
      "UPDATE spans SET state = ?, deadline = 0, attempts = 0, reason = '' "
      "WHERE job = ? AND state <= ?",
      Span::kWaiting, job_, most);
}

void Book::ForgetSpans() {
  transaction_.Run("DELETE FROM spans WHERE job = ?", job_);
  transaction_.Run("DELETE FROM receipts WHERE job = ?", job_);
}

void Book::AddReceipt(std::string_view key) {
  constexpr int64_t kKept = 100'000;
  transaction_.Run("INSERT INTO receipts VALUES(?, ?)", key, job_);
  transaction_.Run("DELETE FROM receipts WHERE rowid <= last_insert_rowid() - ?", kKept);
}

bool Book::HasReceipt(std::string_view key) {
  return transaction_.Number("SELECT 1 FROM receipts WHERE job = ? AND key = ?", job_, key) != 0;
}

}  // namespace weir::ledger
