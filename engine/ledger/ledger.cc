#include "engine/ledger/ledger.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir::ledger {
namespace {

bool Allows(const Caller& caller, const Job& job, Ledger::Purpose purpose) {
  return caller.MayOpen(job.name(), job.owner(), job.token_digest()) ||
         (purpose == Ledger::Purpose::kLook && caller.MayOpen(job.name(), job.owner(), ""));
}

std::string Mention(const Caller& caller, const Job& job) {
  return Allows(caller, job, Ledger::Purpose::kLook) ? "the job " + job.name() : "another's job";
}

bool Names(const Root& root, const std::string& home, const std::string& path, const File& file) {
  const auto opened = root.OpenFile(home, path, Root::Access::kRead);
  return opened.ok() && IsSameFile(opened->file.descriptor(), file.descriptor());
}

// A job with no input has no end to wait for.
bool IsUnderWay(Job& job) {
  const absl::StatusOr<Report> report = job.MakeReport();
  return report.ok() && report->total.has_value() && !report->is_complete;
}

// Whatever is wrong with the files that a new job names, it is for the caller to mend.
absl::Status AsCallersMistake(const absl::Status& status) {
  return absl::IsResourceExhausted(status) ? status : absl::InvalidArgumentError(status.message());
}

}  // namespace

absl::StatusOr<std::unique_ptr<Ledger>> Ledger::Open(const LedgerOptions& options) {
  std::unique_ptr<Ledger> ledger(new Ledger(options));
  WEIR_RETURN_IF_ERROR(ledger->Load());
  return ledger;
}

absl::Status Ledger::Load() {
  site_.folder = options_.state.empty() ? options_.root + "/.weir-ledger" : options_.state;
  std::vector<std::string> secrets = options_.secrets;
  secrets.push_back(site_.folder);
  WEIR_ASSIGN_OR_RETURN(site_.root, Root::Open(options_.root, secrets));
  for (const std::string& user : options_.users) WEIR_RETURN_IF_ERROR(site_.root.MakeHome(user));

  if (mkdir(site_.folder.c_str(), 0700) == 0) {
    WEIR_RETURN_IF_ERROR(SyncFolder(site_.folder + "/.."));
  } else if (errno != EEXIST) {
    return FileError(errno, "create", site_.folder);
  }
  WEIR_ASSIGN_OR_RETURN(lock_, File::Open(site_.folder + "/lock", O_RDWR | O_CREAT));
  if (flock(lock_.descriptor(), LOCK_EX | LOCK_NB) != 0) {
    return absl::FailedPreconditionError(absl::StrCat("another ledger is using ", site_.folder,
                                                      "; stop it, or give this one another root"));
  }
  WEIR_ASSIGN_OR_RETURN(site_.database, OpenBooks(site_.folder + "/ledger.sqlite"));
  WEIR_ASSIGN_OR_RETURN(std::vector<Charter> charters, Book::Charters(*site_.database));
  for (Charter& charter : charters) {
    WEIR_ASSIGN_OR_RETURN(const std::shared_ptr<Job> job, Job::Load(site_, std::move(charter)));
    const absl::MutexLock lock(mutex_);
    jobs_[job->name()] = job;
  }
  RemoveStrayFiles();
  return absl::OkStatus();
}

// Those of a job that a crash caught between its files and its commit.
void Ledger::RemoveStrayFiles() const {
  std::set<std::filesystem::path> used;
  for (const auto& job : List(Caller::Master(), Purpose::kUse)) {
    used.insert({site_.SpoolPath(job->id()), site_.JournalPath(job->id())});
  }
  std::error_code ignored;
  for (const auto& entry : std::filesystem::directory_iterator(site_.folder, ignored)) {
    const std::filesystem::path& path = entry.path();
    const std::string kind = path.extension();
    if (path.filename().native().starts_with("job-") && !used.contains(path) &&
        (kind == ".input" || kind == ".results" || kind == ".scratch")) {
      unlink(path.c_str());
    }
  }
}

absl::StatusOr<std::shared_ptr<Job>> Ledger::Find(const Caller& caller, const std::string& name,
                                                  Purpose purpose) const {
  const absl::MutexLock lock(mutex_);
  const auto found = jobs_.find(name);
  if (found != jobs_.end() && Allows(caller, *found->second, purpose)) return found->second;
  if (!caller.MayCreate()) return NeedsToken();
  if (found == jobs_.end()) return UnknownJob(name);
  return absl::PermissionDeniedError(absl::StrCat(
      "the job ", name, " is not open to this token; send the job's own token or its owner's"));
}

std::vector<std::shared_ptr<Job>> Ledger::List(const Caller& caller, Purpose purpose) const {
  const absl::MutexLock lock(mutex_);
  std::vector<std::shared_ptr<Job>> jobs;
  for (const auto& [name, job] : jobs_) {
    if (Allows(caller, *job, purpose)) jobs.push_back(job);
  }
  return jobs;
}

absl::Status Ledger::Erase(const std::shared_ptr<Job>& job, bool removes_output) {
  WEIR_RETURN_IF_ERROR(job->Erase(removes_output));
  const absl::MutexLock lock(mutex_);
  const auto found = jobs_.find(job->name());
  if (found != jobs_.end() && found->second == job) jobs_.erase(found);
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<Job>> Ledger::Start(const Caller& caller, const Opening& opening) {
  using enum Opening::IfExists;
  WEIR_RETURN_IF_ERROR(CheckJobName(opening.name));
  {
    const auto is_free = [&]() ABSL_NO_THREAD_SAFETY_ANALYSIS {
      return !starting_.contains(opening.name);
    };
    const absl::MutexLock lock(mutex_, absl::Condition(&is_free));
    starting_.insert(opening.name);
  }
  const absl::Cleanup done = [&] {
    const absl::MutexLock lock(mutex_);
    starting_.erase(opening.name);
  };

  const absl::StatusOr<std::shared_ptr<Job>> found = Find(caller, opening.name);
  if (absl::IsPermissionDenied(found.status())) return found.status();
  WEIR_ASSIGN_OR_RETURN(const JobSpec spec, JobSpec::Parse(opening.request));
  if (!found.ok()) return Create(caller, opening, spec, nullptr);

  const std::shared_ptr<Job>& job = *found;
  if (!opening.receipt.empty()) {
    Book book(*site_.database, job->id());
    const bool is_repeat = book.HasReceipt(opening.receipt);
    WEIR_RETURN_IF_ERROR(book.Commit());
    if (is_repeat) return job;
  }
  switch (opening.if_exists) {
    case kRefuse:
      return absl::InvalidArgumentError(absl::StrCat(
          "the job ", opening.name,
          " exists; pass join=true to work on it, cont=true to repair it, or clean_start=true to "
          "replace it"));
    case kJoin:
      WEIR_RETURN_IF_ERROR(job->Join(spec));
      return job;
    case kRepair:
      WEIR_RETURN_IF_ERROR(job->Repair(spec));
      return job;
    case kReplace:
      // A job's token opens that job, and not the rest of its owner's files.
      if (!caller.MayOpen(job->name(), job->owner(), "")) {
        return absl::PermissionDeniedError(
            absl::StrCat("only its owner can replace the job ", job->name(), "; send their token"));
      }
      return Create(caller, opening, spec, job);
  }
}

absl::Status Ledger::CheckInputIsFinished(const Caller& caller, const Charter& charter,
                                          const InputSpec& spec) const {
  WEIR_ASSIGN_OR_RETURN(const std::string path, site_.root.Relative(charter.owner, spec.path));
  const auto input = site_.root.OpenFile(charter.owner, path, Root::Access::kRead);
  if (absl::IsNotFound(input.status())) {
    return absl::InvalidArgumentError(
        absl::StrCat(input.status().message(), "; paths start at the server's --root",
                     charter.owner.empty() ? "" : ", in its folder ", charter.owner));
  }
  WEIR_RETURN_IF_ERROR(input.status());
  for (const auto& other : List(Caller::Master(), Purpose::kUse)) {
    if (Names(site_.root, "", other->output(), input->file) && IsUnderWay(*other)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the input ", path, " is the output of ", Mention(caller, *other),
                       ", which has not finished; wait for that job, or delete it"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<File> Ledger::ClaimOutput(const Caller& caller, const Opening& opening,
                                         const JobSpec& spec, Charter& charter) {
  const Root& root = site_.root;
  WEIR_ASSIGN_OR_RETURN(const std::string path, root.Relative(charter.owner, spec.output->path));
  WEIR_ASSIGN_OR_RETURN(Root::Opened output,
                        root.OpenFile(charter.owner, path, Root::Access::kCreate));
  charter.output_path = output.path;
  if (spec.input && Names(root, charter.owner, charter.input_path, output.file)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the output ", path, " is the job's own input; name another file"));
  }
  WEIR_ASSIGN_OR_RETURN(const int64_t size, output.file.Size());
  if (size > 0 && !spec.overwrites) {
    if (!spec.output->can_append()) {
      return absl::InvalidArgumentError(absl::StrCat(
          "the output ", path, " exists, and ", spec.output->format,
          " cannot be appended to; set overwrite in the metadata, or name another file"));
    }
    WEIR_RETURN_IF_ERROR(ColumnsOf(*spec.output, output.file).status());
  }
  std::vector<std::shared_ptr<Job>> others = List(Caller::Master(), Purpose::kUse);
  std::erase_if(others, [&](const auto& other) { return other->name() == opening.name; });
  for (const auto& other : others) {
    if (Names(root, "", other->input(), output.file) && IsUnderWay(*other)) {
      return absl::InvalidArgumentError(
          absl::StrCat("the output ", path, " is the input of ", Mention(caller, *other),
                       ", which has not finished; name another file, or delete that job"));
    }
  }
  for (const auto& other : others) {
    if (!Names(root, "", other->output(), output.file)) continue;
    const bool is_callers = Allows(caller, *other, Purpose::kUse);
    WEIR_ASSIGN_OR_RETURN(const bool has_yielded,
                          other->YieldOutput(opening.takes_output && is_callers));
    if (has_yielded) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "the output ", path, " belongs to ", Mention(caller, *other), "; name another file",
        is_callers ? ", delete that job, or pass force_overwrite=true" : ""));
  }
  return std::move(output.file);
}

absl::StatusOr<std::shared_ptr<Job>> Ledger::Create(const Caller& caller, const Opening& opening,
                                                    const JobSpec& spec,
                                                    const std::shared_ptr<Job>& replaced) {
  Charter charter = {.id = RandomId(),
                     .name = opening.name,
                     .owner = replaced ? replaced->owner() : caller.user,
                     .token_digest = TokenDigest(opening.name, caller.job_token),
                     .request = opening.request,
                     .lease_ms = spec.lease_ms.value_or(options_.lease_ms),
                     .attempts = spec.attempts.value_or(options_.attempts)};
  if (replaced && charter.token_digest.empty()) charter.token_digest = replaced->token_digest();
  absl::Cleanup remove_spool = [&] { unlink(site_.SpoolPath(charter.id).c_str()); };
  if (spec.output) {
    if (const absl::Status fault = CheckWriter(*spec.output); !fault.ok()) {
      return AsCallersMistake(fault);
    }
  }
  if (spec.input) {
    if (const absl::Status fault = CheckInputIsFinished(caller, charter, *spec.input);
        !fault.ok()) {
      return AsCallersMistake(fault);
    }
  }
  const auto pieces =
      spec.input ? SurveyInput(site_, *spec.input, charter) : std::vector<InputPiece>();
  if (!pieces.ok()) return AsCallersMistake(pieces.status());

  const absl::MutexLock claim(claims_);
  const auto output = spec.output ? ClaimOutput(caller, opening, spec, charter) : File();
  if (!output.ok()) return AsCallersMistake(output.status());
  if (replaced) WEIR_RETURN_IF_ERROR(Erase(replaced, false));

  // To overwrite is to start from a length of zero: loading the job cuts off the rest.
  Progress progress = {.is_writing = spec.output && spec.overwrites};
  if (spec.output && !spec.overwrites) {
    WEIR_RETURN_IF_ERROR(Sync(*output));
    WEIR_ASSIGN_OR_RETURN(const int64_t size, output->Size());
    WEIR_ASSIGN_OR_RETURN(charter.base, MarkOf(*output, size));
    WEIR_ASSIGN_OR_RETURN(charter.columns, size == 0 ? "" : ColumnsOf(*spec.output, *output));
    progress.output = charter.base;
  }
  {
    Book book(*site_.database, charter.id, Durability::kSynced);
    book.Save(charter);
    book.Save(progress);
    if (!opening.receipt.empty()) book.AddReceipt(opening.receipt);
    for (const InputPiece& piece : *pieces) book.Add(piece);
    WEIR_RETURN_IF_ERROR(book.Commit());
  }
  std::move(remove_spool).Cancel();
  WEIR_ASSIGN_OR_RETURN(std::shared_ptr<Job> job, Job::Load(site_, std::move(charter)));
  const absl::MutexLock lock(mutex_);
  return jobs_[opening.name] = std::move(job);
}

}  // namespace weir::ledger
