#include "engine/driver/coordinator.h"

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/driver/interrupt.h"
#include "engine/executor/result_sinks.h"
#include "engine/plan/flags.h"
#include "serde/status.h"

namespace weir {
namespace {

using scheduler::Blame;

// Without a JSON report, a long program remembers only so many of the stages that are gone.
constexpr size_t kRecentStages = 500;
constexpr absl::Duration kTickPeriod = absl::Milliseconds(50);
// Long enough for Kubernetes to restart a pod.
constexpr absl::Duration kWaitForWorkers = absl::Seconds(30);

absl::Time SteadyNow() {
  return absl::UnixEpoch() + absl::FromChrono(std::chrono::steady_clock::now().time_since_epoch());
}

Blame BlameFor(absl::StatusCode code) {
  if (code == absl::StatusCode::kCancelled) return Blame::kNobody;
  // These come from a limit or from the data, so another attempt would end the same way.
  const bool certain =
      code == absl::StatusCode::kOutOfRange || code == absl::StatusCode::kInvalidArgument;
  return certain ? Blame::kJob : Blame::kTask;
}

bool IsLoopback(std::string_view address) {
  return address.empty() || address.starts_with("127.") || address.starts_with("[::1]");
}

std::string OnWorker(const WorkerInfo& worker, const std::string& message) {
  return worker.address.empty() ? message : absl::StrCat("worker ", worker.address, ", ", message);
}

// Returns how many it has dropped.
int64_t KeepRecent(std::vector<Report::StageEntry>& stages) {
  if (stages.size() <= 2 * kRecentStages) return 0;
  const auto dropped = static_cast<int64_t>(stages.size() - kRecentStages);
  stages.erase(stages.begin(), stages.begin() + dropped);
  return dropped;
}

}  // namespace

Coordinator::Coordinator(const Options& options, Cluster& cluster)
    : options_(options), cluster_(cluster) {
  if (IsWatched(options)) history_.emplace();
}

void Coordinator::Declare(Stage stage, std::vector<StageId> parents, std::string step) {
  const StageId id = stage.spec.id;
  const bool output_on_worker = stage.output_on_worker();
  stages_.emplace(id, StageRun(std::move(stage), std::move(step)));
  Deliver(scheduler::StageDeclared{id, std::move(parents), output_on_worker});
}

void Coordinator::Evict(StageId stage) { Deliver(scheduler::StageEvicted{stage}); }

void Coordinator::Release(StageId stage) {
  Deliver(scheduler::StageReleased{stage});
  AddStage(stages_.at(stage), released_);
  if (options_.report.empty() || IsPagePath(options_.report)) {
    released_.forgotten_stages += KeepRecent(released_.stages);
  }
  released_.forgotten_stages += KeepRecent(released_.unstarted_stages);
  stages_.erase(stage);
  for (auto& [id, worker] : workers_) worker.executor.DropStage(stage);
}

void Coordinator::DropBlob(BlobId blob) {
  for (auto& [id, worker] : workers_) worker.executor.DropBlob(blob);
}

void Coordinator::Submit(std::vector<StageId> targets, bool delivers, JobDone done) {
  if (Interrupted()) return std::move(done)(absl::CancelledError("interrupted"));
  const JobId job = next_job_++;
  jobs_[job] = {targets, std::move(done), SteadyNow()};
  Deliver(scheduler::JobSubmitted{job, std::move(targets), delivers});
}

void Coordinator::WorkerJoined(WorkerId worker, WorkerInfo info) {
  const int slots = info.slots = UsableSlots(info);
  if (slots == 0) {
    WorkerUnusable(absl::ResourceExhaustedError(absl::StrCat(
        "cannot use worker ", info.address, ": its --memory, ", FormatByteSize(info.memory),
        ", is less than this program's tasks were planned for")));
  }
  if (history_) history_->Joined(worker, info);
  workers_.emplace(worker, Worker{std::move(info), ExecutorMirror(cluster_, worker)});
  Recount();
  Deliver(scheduler::WorkerJoined{worker, slots});
}

void Coordinator::WorkerDraining(WorkerId worker) {
  if (!workers_.contains(worker)) return;
  workers_.at(worker).draining = true;
  if (history_) history_->Draining(worker);
  last_worker_news_ = absl::StrCat(workers_.at(worker).info.address, " is shutting down");
  Recount();
  Deliver(scheduler::WorkerDraining{worker});
}

void Coordinator::WorkerLost(WorkerId worker, const absl::Status& cause) {
  if (workers_.erase(worker) == 0) return;
  for (const AttemptId attempt : AttemptsOn(worker)) attempts_.erase(attempt);
  CancelReadersOf(worker);
  if (history_) history_->Lost(worker, cause.message());
  Announce(cause);
  Recount();
  Deliver(scheduler::WorkerLost{worker});
}

void Coordinator::WorkerUnusable(const absl::Status& cause) {
  if (history_) history_->Note(cause.message());
  Announce(cause);
}

void Coordinator::Announce(const absl::Status& worker_news) {
  last_worker_news_ = worker_news.message();
  progress_.Note(last_worker_news_);
}

void Coordinator::TaskDone(WorkerId worker, AttemptId attempt, TaskOutcome outcome) {
  const auto ended = attempts_.extract(attempt);
  if (ended.empty()) return;
  if (outcome.error_code == 0) {
    if (history_) history_->Ended(attempt, History::Ending::kDone);
    outcome_ = std::move(outcome);
    return Deliver(scheduler::AttemptSucceeded{attempt, outcome_.output.checksum});
  }
  const absl::Status error(static_cast<absl::StatusCode>(outcome.error_code),
                           OnWorker(workers_.at(worker).info, outcome.error));
  if (history_ && absl::IsCancelled(error)) {
    history_->Ended(attempt, History::Ending::kCancelled);
  } else if (history_) {
    history_->Failed(attempt, outcome.error);
  }
  if (outcome.lost_outputs.empty()) {
    Deliver(scheduler::AttemptFailed{attempt, BlameFor(error.code()), error});
  } else {
    if (absl::IsUnavailable(error)) {
      SeparateFromHolder(ended.mapped(), outcome.lost_outputs.front(), error);
    }
    Deliver(scheduler::FetchFailed{attempt, std::move(outcome.lost_outputs), error});
  }
}

void Coordinator::TaskRefused(AttemptId attempt) {
  if (attempts_.erase(attempt) == 0) return;
  if (history_) history_->Ended(attempt, History::Ending::kCancelled);
  Deliver(scheduler::AttemptFailed{attempt, Blame::kNobody, absl::UnavailableError("refused")});
}

void Coordinator::ExecutorLogged(WorkerId worker, const std::string& text) {
  if (history_ && workers_.contains(worker)) history_->Logged(worker, text);
}

void Coordinator::ExecutorDied(WorkerId worker, AttemptId culprit, const std::string& report) {
  if (!workers_.contains(worker)) return;
  Worker& dead = workers_.at(worker);
  dead.executor.Restart();
  if (history_) history_->ExecutorDied(worker, culprit, report);
  const std::vector<AttemptId> attempts = AttemptsOn(worker);
  scheduler::OutputsLost held;
  for (const auto& [id, run] : stages_) {
    if (run.stage().spec.level != CacheLevel::kDisk) {
      held.outputs.append_range(run.OutputsOn(worker));
    }
  }
  Deliver(std::move(held));
  const absl::Status error = absl::InternalError(OnWorker(dead.info, report));
  for (const AttemptId attempt : attempts) {
    attempts_.erase(attempt);
    const bool blamed = culprit == 0 || culprit == attempt;
    Deliver(scheduler::AttemptFailed{attempt, blamed ? Blame::kTask : Blame::kNobody, error});
  }
}

absl::Duration Coordinator::Tick() {
  const absl::Time now = SteadyNow();
  if (!jobs_.empty() && now >= next_tick_) {
    next_tick_ = now + kTickPeriod;
    Deliver(scheduler::Tick{});
    if (Interrupted()) CancelJobs(absl::CancelledError("interrupted"));
    if (without_workers_since_.has_value() && now - *without_workers_since_ > kWaitForWorkers) {
      CancelJobs(absl::UnavailableError(
          absl::StrCat("no worker has taken tasks for ", absl::FormatDuration(kWaitForWorkers),
                       "; start one at an address in --workers. The last: ", last_worker_news_)));
    }
    ShowProgress(now);
  }
  for (auto& [id, worker] : workers_) worker.executor.SendDrops();
  return jobs_.empty() ? absl::InfiniteDuration() : next_tick_ - now;
}

Report Coordinator::MakeReport() const {
  Report report = released_;
  for (const auto& [id, run] : stages_) AddStage(run, report);
  report.counters = counters_;
  if (history_) history_->AddTo(report);
  return report;
}

// Commands may raise further events, which wait their turn.
void Coordinator::Deliver(scheduler::Event event) {
  events_.push_back(std::move(event));
  if (events_.size() > 1) return;
  for (; !events_.empty(); events_.pop_front()) {
    now_ = SteadyNow();
    for (const scheduler::Command& command : scheduler_.Handle(events_.front(), now_)) {
      std::visit([this](const auto& specific) { Do(specific); }, command);
    }
  }
}

void Coordinator::Do(const scheduler::PlanStage& command) {
  scheduler::StagePlanned planned = {.stage = command.stage};
  const auto shape = [this](StageId id) -> const StageShape& { return stages_.at(id).shape(); };
  for (const CutTask& task : stages_.at(command.stage).Plan(shape, capacity_.slots)) {
    auto& near = planned.near.emplace_back();
    if (task.near.has_value()) near = {task.near->first, task.near->second};
  }
  Deliver(std::move(planned));
}

void Coordinator::Do(const scheduler::LaunchAttempt& command) {
  StageRun& run = stages_.at(command.task.stage);
  const TaskRange& range = run.shape().tasks[command.task.task];
  ExecutorMirror& executor = workers_.at(command.worker).executor;
  SendInputs(run, range, executor);
  executor.Run(command.attempt, {command.task.stage, command.worker, range, history_.has_value()});
  attempts_[command.attempt] = {command.task, command.worker};
  run.NoteLaunch(now_);
  if (history_) history_->Launched(command.attempt, command.task, command.worker);
}

void Coordinator::SendInputs(const StageRun& run, const TaskRange& range,
                             ExecutorMirror& executor) {
  const Stage& stage = run.stage();
  for (const BlobRef& blob : stage.blobs) executor.SendBlob(*blob);
  for (const Leaf& leaf : stage.leaves) {
    if (const std::optional<StageId>& parent = stage.spec.operators[leaf.op].reads) {
      executor.SendTable(*parent, stages_.at(*parent).TableMessage([this](WorkerId holder) {
        return workers_.at(holder).info.address;
      }));
      continue;
    }
    const std::vector<BlobRef>& blobs = leaf.source->blobs;
    const size_t end = std::min<size_t>(range.end, leaf.offset + blobs.size());
    for (size_t at = std::max(range.begin, leaf.offset); at < end; ++at) {
      executor.SendBlob(*blobs[at - leaf.offset]);
    }
  }
  executor.SendStage(stage.spec.id, run.spec_message());
}

void Coordinator::Do(const scheduler::CancelAttempt& command) {
  if (const auto worker = workers_.find(command.worker); worker != workers_.end()) {
    worker->second.executor.Cancel(command.attempt);
  }
}

void Coordinator::Do(const scheduler::AcceptOutput& command) {
  StageRun& run = stages_.at(command.task.stage);
  run.Accept(command.task.task, command.attempt, command.worker, std::move(outcome_), now_,
             counters_);
  if (!run.stage().output_on_worker() && run.memory_bytes() > options_.max_result_size) {
    CancelJobs(ResultTooLarge(options_.max_result_size), command.task.stage);
  }
}

void Coordinator::Do(const scheduler::DiscardOutput& command) {
  const auto run = stages_.find(command.task.stage);
  if (run != stages_.end()) run->second.Discard(command.task.task, command.attempt);
  if (run != stages_.end() && !run->second.stage().output_on_worker()) return;
  if (const auto worker = workers_.find(command.worker); worker != workers_.end()) {
    worker->second.executor.DropOutput(command.attempt);
  }
}

void Coordinator::Do(const scheduler::FinishJob& command) {
  Job job = std::move(jobs_.extract(command.job).mapped());
  if (jobs_.empty()) cut_off_from_.clear();
  progress_.Erase();
  absl::Status status = command.status;
  if (command.culprit.has_value()) {
    StageRun& run = stages_.at(command.culprit->stage);
    run.NoteFailure();
    status = Annotate(status, run.Title());
  } else if (history_ && !status.ok()) {
    history_->Note(status.message());
  }
  if (!status.ok()) return std::move(job.done)(status);
  std::vector<StageResult> results;
  for (const StageId target : job.targets) {
    StageRun& run = stages_.at(target);
    // The task that passed the limit may also have been the last.
    if (!run.stage().output_on_worker() && run.memory_bytes() > options_.max_result_size) {
      return std::move(job.done)(ResultTooLarge(options_.max_result_size));
    }
    results.push_back(run.TakeResult());
  }
  std::move(job.done)(std::move(results));
}

// A task's memory is fixed with its stage, so a small worker that comes later runs fewer at a time.
int Coordinator::UsableSlots(const WorkerInfo& info) const {
  int64_t slots = info.slots;
  for (const auto& [id, run] : stages_) {
    slots = std::min(slots, info.memory / std::max<int64_t>(run.stage().spec.task_memory, 1));
  }
  return static_cast<int>(slots);
}

// They cannot finish, and would wait out a frozen peer.
void Coordinator::CancelReadersOf(WorkerId worker) {
  absl::flat_hash_map<StageId, std::vector<TaskRange>> lost;
  for (const auto& [id, run] : stages_) lost[id] = run.PartitionsOn(worker);
  for (const auto& [id, attempt] : attempts_) {
    const auto run = stages_.find(attempt.task.stage);
    if (run == stages_.end()) continue;
    const Stage& stage = run->second.stage();
    const TaskRange& task = run->second.shape().tasks[attempt.task.task];
    const auto reads_lost = [&](const Leaf& leaf) {
      const std::optional<StageId>& parent = stage.spec.operators[leaf.op].reads;
      return parent.has_value() && std::ranges::any_of(lost[*parent], [&](const TaskRange& part) {
               return leaf.whole ||
                      (task.begin < leaf.offset + part.end && leaf.offset + part.begin < task.end);
             });
    };
    if (std::ranges::any_of(stage.leaves, reads_lost)) {
      Do(scheduler::CancelAttempt{id, attempt.worker});
    }
  }
}

// Two workers that reach the driver but not each other would lose each other's output for ever, so
// one goes: the one that is cut off from more peers.
void Coordinator::SeparateFromHolder(const Attempt& reader, AttemptId output,
                                     const absl::Status& cause) {
  std::optional<WorkerId> holder;
  for (const auto& [id, run] : stages_) {
    if (!holder.has_value()) holder = run.HolderOf(output);
  }
  if (!holder.has_value() || *holder == reader.worker) return;
  const std::string& reader_address = workers_.at(reader.worker).info.address;
  const std::string& holder_address = workers_.at(*holder).info.address;
  cut_off_from_[reader_address].insert(holder_address);
  cut_off_from_[holder_address].insert(reader_address);
  const WorkerId leaver =
      cut_off_from_[reader_address].size() > cut_off_from_[holder_address].size() ? reader.worker
                                                                                  : *holder;
  cluster_.Dismiss(leaver);
  WorkerLost(leaver,
             Annotate(cause, absl::StrCat("gave up worker ", workers_.at(leaver).info.address,
                                          ", which is cut off from another")));
}

std::vector<AttemptId> Coordinator::AttemptsOn(WorkerId worker) const {
  std::vector<AttemptId> attempts;
  for (const auto& [id, attempt] : attempts_) {
    if (attempt.worker == worker) attempts.push_back(id);
  }
  std::ranges::sort(attempts);
  return attempts;
}

void Coordinator::CancelJobs(const absl::Status& reason, std::optional<StageId> with_target) {
  std::vector<JobId> cancelled;
  for (const auto& [id, job] : jobs_) {
    if (!with_target || std::ranges::contains(job.targets, *with_target)) cancelled.push_back(id);
  }
  for (const JobId job : cancelled) Deliver(scheduler::JobCancelled{job, reason});
}

void Coordinator::Recount() {
  Capacity capacity = {.slots = 0, .task_memory = std::numeric_limits<int64_t>::max()};
  for (const auto& [id, worker] : workers_) {
    if (worker.draining || worker.info.slots == 0) continue;
    capacity.slots += worker.info.slots;
    // A quarter is left for caches, which also get whatever tasks do not use.
    capacity.task_memory =
        std::min(capacity.task_memory, worker.info.memory / 4 * 3 / worker.info.slots);
    capacity.on_one_machine &= IsLoopback(worker.info.address);
  }
  if (capacity.slots > 0) {
    capacity_ = capacity;
    without_workers_since_.reset();
  } else if (!without_workers_since_.has_value()) {
    without_workers_since_ = SteadyNow();
  }
}

void Coordinator::ShowProgress(absl::Time now) {
  constexpr absl::Duration kQuietStart = absl::Milliseconds(200);
  if (!progress_.enabled() || jobs_.empty()) return;
  const absl::Duration elapsed = now - jobs_.begin()->second.start;
  if (elapsed < kQuietStart) return;
  if (without_workers_since_.has_value()) {
    return progress_.Show(0, 0, elapsed, "waiting for a worker");
  }
  auto run = stages_.end();
  for (const auto& [id, attempt] : attempts_) {
    if (run == stages_.end() || attempt.task.stage < run->first) {
      run = stages_.find(attempt.task.stage);
    }
  }
  if (run == stages_.end()) return;
  progress_.Show(run->second.finished_tasks(), run->second.shape().tasks.size(), elapsed,
                 run->second.Title());
}

void Coordinator::AddStage(const StageRun& run, Report& report) const {
  const auto parent = [this](StageId id) -> const Stage& { return stages_.at(id).stage(); };
  AddToReport(run, parent, history_.has_value(), report);
}

}  // namespace weir
