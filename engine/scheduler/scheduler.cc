#include "engine/scheduler/scheduler.h"

#include <optional>
#include <utility>
#include <variant>

#include "absl/status/status.h"
#include "engine/scheduler/attempt_table.h"
#include "engine/scheduler/dispatcher.h"
#include "engine/scheduler/job_table.h"
#include "engine/scheduler/output_table.h"
#include "engine/scheduler/speculation.h"
#include "engine/scheduler/stage_graph.h"
#include "engine/scheduler/versions.h"
#include "engine/scheduler/worker_pool.h"

namespace weir::scheduler {
namespace {

// Passed on as it is, an OK cause would make a failed job look like a success.
absl::Status AsError(const absl::Status& cause) {
  return cause.ok() ? absl::UnknownError("stopped without a reason") : cause;
}

}  // namespace

// Each event is handled in three steps: record what it says, draw the consequences for the stages
// that this changed, and fill the idle slots.
class Scheduler::Core {
 public:
  explicit Core(const Policy& policy) : policy_(policy) {}

  std::vector<Command> Handle(const Event& event, absl::Time now) {
    now_ = now;
    std::visit([this](const auto& news) { Record(news); }, event);
    while (Stage* stage = graph_.TakeChanged()) Settle(*stage);
    dispatcher_.Dispatch(now);
    if (std::holds_alternative<Tick>(event)) {
      CopyStragglers(policy_, graph_, workers_, attempts_, now);
    }
    return std::exchange(commands_, {});
  }

  Census census() const {
    return {.jobs = jobs_.size(),
            .stages = graph_.size(),
            .runnable_stages = dispatcher_.runnable_stages(),
            .attempts = attempts_.oldest_first().size(),
            .outputs = outputs_.size()};
  }

 private:
  void Record(const StageDeclared& event) { graph_.Declare(event, policy_); }

  void Record(const StagePlanned& event) {
    if (Stage* stage = graph_.Find(event.stage)) graph_.Plan(*stage, event);
  }

  void Record(const StageEvicted& event) {
    Stage& stage = graph_.Get(event.stage);
    stage.evict_when_unused = true;
    stage.exposure = Exposure::kGivenUp;
    graph_.NoteChange(stage);
  }

  void Record(const StageReleased& event) {
    Stage& stage = graph_.Get(event.stage);
    outputs_.DiscardStage(stage);
    graph_.Remove(stage);
  }

  void Record(const JobSubmitted& event) { jobs_.Submit(event); }

  void Record(const JobCancelled& event) {
    jobs_.Fail(event.job, AsError(event.reason), std::nullopt);
  }

  void Record(const WorkerJoined& event) { workers_.Add(event.worker, event.slots); }

  void Record(const WorkerDraining& event) {
    workers_.Close(event.worker);
    dispatcher_.StopPreferring(event.worker);
  }

  void Record(const WorkerLost& event) {
    // First, so that a job that now needs a stage again shares in a failure of that stage below.
    outputs_.DiscardHeldBy(event.worker);
    for (const AttemptId id : attempts_.On(event.worker)) {
      if (const std::optional<Attempt> attempt = EndIfItCounts(id)) {
        FailUnlessOk(attempt->task, SetbacksOf(attempt->task).CountWorkerLoss(attempt->task.task));
      }
    }
    workers_.Remove(event.worker);
    dispatcher_.StopPreferring(event.worker);
  }

  void Record(const AttemptSucceeded& event) {
    const std::optional<Attempt> attempt = attempts_.End(event.attempt);
    if (!attempt.has_value()) return;
    const Output output{.task = attempt->task, .worker = attempt->worker};
    if (attempt->cancelled) {
      outputs_.Refuse(event.attempt, output);
      return;
    }
    Stage& stage = graph_.Get(attempt->task.stage);
    const uint32_t task = attempt->task.task;
    attempts_.CancelTask(stage, task);
    stage.setbacks.ForgiveTask(task);
    stage.task_time.Add(now_ - attempt->start);
    // Dropping the descendants makes every job that built on the old version need the stage again.
    FailUnlessOk(attempt->task, AdoptVersion(stage, task, event.checksum, attempts_, outputs_));
    outputs_.Accept(event.attempt, output);
    if (stage.complete() && stage.exposure == Exposure::kGivenUp && !stage.evict_when_unused) {
      stage.exposure = Exposure::kUnseen;
    }
  }

  void Record(const AttemptFailed& event) {
    const std::optional<Attempt> attempt = EndIfItCounts(event.attempt);
    if (!attempt.has_value() || event.blame == Blame::kNobody) return;
    absl::Status error = AsError(event.error);
    if (event.blame == Blame::kTask) {
      error = SetbacksOf(attempt->task).CountFailure(attempt->task.task, attempt->worker, error);
    }
    FailUnlessOk(attempt->task, error);
  }

  void Record(const FetchFailed& event) {
    if (event.outputs.empty()) {
      // With nothing to recompute, only the limit on attempts can end the retries.
      Record(AttemptFailed{.attempt = event.attempt, .blame = Blame::kTask, .error = event.error});
      return;
    }
    const std::optional<Attempt> reader = EndIfItCounts(event.attempt);
    if (!reader.has_value()) return;
    absl::Status verdict;
    for (const AttemptId id : event.outputs) {
      const std::optional<Output> output = outputs_.Discard(id);
      if (!output.has_value()) continue;  // Old news.
      // The holder may have a bad disk, or be dead and not yet known to be.
      SetbacksOf(output->task).Avoid(output->task.task, output->worker);
      verdict.Update(SetbacksOf(reader->task)
                         .CountUnreadable(id, output->worker, attempts_.next_id(), workers_,
                                          AsError(event.error)));
    }
    FailUnlessOk(reader->task, verdict);
  }

  void Record(const OutputsLost& event) {
    for (const AttemptId id : event.outputs) outputs_.Discard(id);
  }

  void Record(const Tick& /*event*/) {}

  void Settle(Stage& stage) {
    if (stage.complete()) jobs_.FinishSatisfied(stage);
    if (!stage.needed()) {
      attempts_.CancelStage(stage);
      stage.setbacks.ForgiveAll();
    } else if (stage.incomplete_parents == 0 && stage.planning == Planning::kNotAsked) {
      stage.planning = Planning::kAsked;
      commands_.emplace_back(PlanStage{.stage = stage.id});
    }
    if (stage.evict_when_unused && stage.demand.empty()) {
      stage.evict_when_unused = false;
      outputs_.DiscardStage(stage);
    }
    dispatcher_.Update(stage);
  }

  // Ends the attempt, and returns it unless it was cancelled or had ended before.
  std::optional<Attempt> EndIfItCounts(AttemptId id) {
    const std::optional<Attempt> attempt = attempts_.End(id);
    return attempt.has_value() && !attempt->cancelled ? attempt : std::nullopt;
  }

  Setbacks& SetbacksOf(TaskRef task) { return graph_.Get(task.stage).setbacks; }

  void FailUnlessOk(TaskRef culprit, const absl::Status& verdict) {
    if (!verdict.ok()) jobs_.FailAllNeeding(culprit, verdict);
  }

  const Policy policy_;
  absl::Time now_;
  std::vector<Command> commands_;  // For the current event.
  StageGraph graph_;
  WorkerPool workers_;
  JobTable jobs_{graph_, commands_};
  AttemptTable attempts_{graph_, workers_, commands_};
  OutputTable outputs_{graph_, commands_};
  Dispatcher dispatcher_{policy_, graph_, workers_, attempts_};
};

Scheduler::Scheduler(Policy policy) : core_(std::make_unique<Core>(policy)) {}

Scheduler::~Scheduler() = default;

std::vector<Command> Scheduler::Handle(const Event& event, absl::Time now) {
  return core_->Handle(event, now);
}

Census Scheduler::census() const { return core_->census(); }

}  // namespace weir::scheduler
