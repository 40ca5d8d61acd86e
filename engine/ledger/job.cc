// A job's life, from its loading to its end. job_records.cc has the calls that workers make.

#include "engine/ledger/job.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "serde/status.h"

namespace weir::ledger {
namespace {

std::string FromRoot(const std::string& home, const std::string& path) {
  return home.empty() || path.empty() ? path : absl::StrCat(home, "/", path);
}

}  // namespace

int64_t NowMs() { return absl::ToUnixMillis(absl::Now()); }

absl::Status UnknownJob(std::string_view name) {
  return absl::NotFoundError(
      absl::StrCat("there is no job ", name, "; check the name, or create it with POST /scramble"));
}

absl::StatusOr<std::shared_ptr<Job>> Job::Load(const Site& site, Charter charter) {
  constexpr int64_t kGraceMs = 30'000;  // Workers could not renew while the server was down.
  Progress progress;
  {
    Book book(*site.database, charter.id);
    progress = book.LoadProgress();
    book.Prolong(NowMs() + std::min(charter.lease_ms, kGraceMs));
    WEIR_RETURN_IF_ERROR(book.Commit());
  }
  absl::StatusOr<JobSpec> spec = JobSpec::Parse(charter.request);
  auto job = std::make_shared<Job>(site, std::move(charter), progress, std::move(spec));
  // One job's trouble must not stop the others. Its own calls meet it again, and report it.
  const absl::MutexLock lock(job->mutex_);
  if (job->output_) job->output_->Rest().IgnoreError();
  job->Settle().IgnoreError();
  return job;
}

Job::Job(const Site& site, Charter charter, Progress progress, absl::StatusOr<JobSpec> spec)
    : site_(site),
      usable_(spec.status()),
      spec_(std::move(spec).value_or(JobSpec())),
      has_output_(!charter.output_path.empty() && !charter.has_lost_output),
      charter_(std::move(charter)),
      progress_(progress) {
  if (spec_.input) input_.emplace(site_, *spec_.input, charter_);
  if (spec_.output) output_.emplace(site_, *spec_.output, charter_, progress_);
}

Job::~Job() {
  if (output_ && !is_erased_) output_->Rest().IgnoreError();
}

std::string Job::input() const { return FromRoot(owner(), charter_.input_path); }

std::string Job::output() const {
  return has_output_ ? FromRoot(owner(), charter_.output_path) : "";
}

absl::Status Job::Enter() {
  if (is_erased_) return UnknownJob(name());
  WEIR_RETURN_IF_ERROR(usable_);
  Book book(*site_.database, id());
  if (output_) {
    book.Expire(
        NowMs(), charter_.attempts,
        absl::StrCat("no result came within the lease of ", charter_.lease_ms / 1000.0, " s, in ",
                     charter_.attempts, charter_.attempts == 1 ? " attempt" : " attempts"));
  } else {
    book.ForgetExpired(NowMs());
  }
  return book.Commit();
}

absl::Status Job::Commit(Durability durability, Book::Entry entry) {
  return Book(*site_.database, id(), durability).Commit(progress_, entry);
}

absl::Status Job::CheckFiles() {
  if (input_) WEIR_RETURN_IF_ERROR(input_->CheckUnchanged());
  return output_ ? output_->Check() : absl::OkStatus();
}

absl::Status Job::Settle() {
  const bool was_complete = is_complete_;
  bool is_open = !input_ || progress_.next < charter_.total;
  bool has_failures = false;
  if (!is_open) {
    Book book(*site_.database, id());
    is_open = book.HasAny(output_ ? Span::kLeased : Span::kWaiting, Span::kWaiting);
    has_failures = book.HasAny(Span::kExpired, Span::kRefused);
    WEIR_RETURN_IF_ERROR(book.Commit());
  }
  const bool needs_assembly = output_ && spec_.output->is_deferred() && !progress_.is_assembled;
  if (is_open || needs_assembly) is_complete_ = false;
  if (is_open) return absl::OkStatus();
  if (needs_assembly) WEIR_RETURN_IF_ERROR(assembly_ = output_->Assemble());
  if (output_) WEIR_RETURN_IF_ERROR(output_->Rest());
  // While a record has failed, its result may still come, and the output is then written again.
  if (!has_failures) unlink(site_.JournalPath(id()).c_str());
  input_->Rest();
  is_complete_ = true;
  if (!was_complete) changed_.SignalAll();
  return absl::OkStatus();
}

int64_t Job::Done() const {
  return output_ ? progress_.received + progress_.skipped : progress_.next;
}

// Keeps a sample a second, for a minute.
void Job::NoteRate() {
  const absl::Time now = absl::Now();
  if (samples_.empty() || now - samples_.back().time >= absl::Seconds(1)) {
    samples_.push_back({now, Done()});
  }
  while (samples_.size() > 2 && now - samples_[1].time > absl::Minutes(1)) samples_.pop_front();
}

absl::StatusOr<Report> Job::MakeReport() {
  const absl::MutexLock lock(mutex_);
  if (is_erased_) return UnknownJob(name());
  absl::Status problem = Enter();
  // Reports are frequent, so they do not repeat an assembly that has failed.
  if (problem.ok()) problem = assembly_.ok() ? Settle() : assembly_;
  if (problem.ok() && input_ && !is_complete_) problem = input_->CheckUnchanged();
  if (problem.ok() && output_ && !is_complete_ && progress_.output.size > 0) {
    problem = output_->Check();
  }
  Report report = {.is_complete = is_complete_,
                   .received = progress_.received,
                   .skipped = progress_.skipped,
                   .warning = charter_.warning,
                   .problem = std::string(problem.message())};
  {
    Book book(*site_.database, id());
    report.served = book.Count(Span::kLeased);
    report.waiting = book.Count(Span::kWaiting);
    report.failed = book.Count(Span::kExpired) + book.Count(Span::kRefused);
    WEIR_RETURN_IF_ERROR(book.Commit());
  }
  if (!output_) report.served = progress_.next - report.waiting - report.skipped - report.failed;
  if (!samples_.empty() && !is_complete_) {
    const double seconds = absl::ToDoubleSeconds(absl::Now() - samples_.front().time);
    report.rate = static_cast<double>(Done() - samples_.front().done) / std::max(seconds, 0.001);
    NoteRate();
  }
  if (input_) {
    report.total = charter_.total;
    report.waiting += charter_.total - progress_.next;
    const int64_t left = report.waiting + (output_ ? report.served : 0);
    if (report.rate > 0) report.seconds_left = static_cast<double>(left) / report.rate;
    if (is_complete_) report.seconds_left = 0;
  }
  return report;
}

absl::StatusOr<std::vector<Span>> Job::Failures(int64_t from_id, int64_t limit) {
  const absl::MutexLock lock(mutex_);
  WEIR_RETURN_IF_ERROR(Enter());
  Book book(*site_.database, id());
  std::vector<Span> spans = book.Failed(from_id, limit);
  WEIR_RETURN_IF_ERROR(book.Commit());
  return spans;
}

absl::Status Job::CheckSameWork(const JobSpec& spec) const {
  const auto with_tidy_path = [&](auto file) {
    if (file) file->path = site_.root.Relative(owner(), file->path).value_or(file->path);
    return file;
  };
  const bool has_same_input = with_tidy_path(spec.input) == with_tidy_path(spec_.input);
  if (has_same_input && with_tidy_path(spec.output) == with_tidy_path(spec_.output) &&
      spec.omitted_are_done == spec_.omitted_are_done) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      absl::StrCat("the job ", name(), " exists with another ", has_same_input ? "output" : "input",
                   ", or other settings for it: ", charter_.request.metadata,
                   ". Give the same, choose another name, or replace it with clean_start=true"));
}

absl::Status Job::Join(const JobSpec& spec) {
  const absl::MutexLock lock(mutex_);
  WEIR_RETURN_IF_ERROR(Enter());
  WEIR_RETURN_IF_ERROR(CheckSameWork(spec));
  return CheckFiles();
}

absl::Status Job::Repair(const JobSpec& spec) {
  const absl::MutexLock lock(mutex_);
  WEIR_RETURN_IF_ERROR(Enter());
  WEIR_RETURN_IF_ERROR(CheckSameWork(spec));
  WEIR_RETURN_IF_ERROR(CheckFiles());
  if (!input_) return absl::OkStatus();
  charter_.lease_ms = spec.lease_ms.value_or(charter_.lease_ms);
  charter_.attempts = spec.attempts.value_or(charter_.attempts);
  WEIR_RETURN_IF_ERROR(Commit(Durability::kSynced, [&](Book& book, Progress& progress) {
    book.Save(charter_);
    if (output_) return book.Reopen(Span::kRefused);
    book.ForgetSpans();
    progress = {};
  }));
  samples_.clear();
  changed_.SignalAll();
  return Settle();
}

absl::Status Job::Clean(bool removes_output) {
  const absl::MutexLock lock(mutex_);
  WEIR_RETURN_IF_ERROR(Enter());
  if (!output_) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the job ", name(), " has no writer, so there is nothing to clean; use /delete"));
  }
  const auto entry = [&](Book& book, Progress& progress) {
    removes_output ? book.ForgetSpans() : book.Reopen(Span::kWaiting);
    progress.is_cleaned = true;
  };
  WEIR_RETURN_IF_ERROR(removes_output ? output_->Remove(entry)
                                      : Commit(Durability::kSynced, entry));
  samples_.clear();
  assembly_ = absl::OkStatus();
  changed_.SignalAll();
  return Settle();
}

absl::StatusOr<bool> Job::YieldOutput(bool is_forced) {
  const absl::MutexLock lock(mutex_);
  if (is_erased_) return true;
  if (!is_forced && !progress_.is_cleaned) return false;
  if (output_) output_->Rest().IgnoreError();
  Charter charter = charter_;
  charter.has_lost_output = true;
  WEIR_RETURN_IF_ERROR(
      Commit(Durability::kSynced, [&](Book& book, Progress&) { book.Save(charter); }));
  charter_.has_lost_output = true;
  has_output_ = false;
  return true;
}

absl::Status Job::Erase(bool removes_output) {
  const absl::MutexLock lock(mutex_);
  if (is_erased_) return absl::OkStatus();
  if (output_) output_->Rest().IgnoreError();
  if (removes_output && has_output_) {
    if (charter_.base.size == 0) {
      WEIR_RETURN_IF_ERROR(site_.root.Remove(owner(), charter_.output_path));
    } else if (output_) {
      WEIR_RETURN_IF_ERROR(output_->Remove([](Book& book, Progress&) { book.ForgetSpans(); }));
    }
  }
  Book book(*site_.database, id(), Durability::kSynced);
  book.Erase();
  WEIR_RETURN_IF_ERROR(book.Commit());
  is_erased_ = true;
  has_output_ = false;
  unlink(site_.SpoolPath(id()).c_str());
  unlink(site_.JournalPath(id()).c_str());
  changed_.SignalAll();
  return absl::OkStatus();
}

}  // namespace weir::ledger
