#include "tests/scheduler/simulation.h"

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <random>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "tests/scheduler/fake_driver.h"
#include "tests/scheduler/model.h"

namespace weir::scheduler {
namespace {

// Far more than a run needs once its faults have stopped.
constexpr int kStepsToFinish = 20'000;

// A fault that task 0 of a stage has every time, even when the others have stopped.
enum class Curse : uint8_t { kNone, kThrows, kKillsWorker, kWritesGarbage };

// Chances in a thousand: per step, and from `task_failure` on per attempt.
struct Faults {
  int crash = 0;
  int drain = 0;
  int cancel = 0;
  int evict = 0;
  int release = 0;
  int task_failure = 0;
  int fatal_failure = 0;
  int preemption = 0;
  int corruption = 0;
  int straggling = 0;
};

class Simulation {
 public:
  Simulation(uint64_t seed, Tally& tally) : random_(seed), tally_(tally) {}

  uint64_t Run() {
    faults_ = {.crash = Rate(60),
               .drain = Rate(20),
               .cancel = Rate(20),
               .evict = Rate(60),
               .release = Rate(20),
               .task_failure = Rate(300),
               .fatal_failure = Rate(10),
               .preemption = Rate(100),
               .corruption = Rate(150),
               .straggling = Rate(200)};
    for (size_t workers = 1 + Below(4); workers > 0; --workers) Join();
    for (size_t steps = 50 + Below(200); steps > 0; --steps) {
      ActAsUser();
      UpsetWorkers();
      Work();
    }

    faults_ = {};
    stragglers_.clear();
    for (int steps = 0; !driver_.jobs().empty() || !driver_.running().empty(); ++steps) {
      if (steps == kStepsToFinish) {
        ADD_FAILURE() << "the run hangs";
        return digest_;
      }
      Work();
    }
    driver_.ReleaseAllAndExpectNothingLeft();
    return digest_;
  }

 private:
  using TaskKey = std::pair<StageId, uint32_t>;

  // The standard's distributions differ between libraries, and a seed must mean one run.
  size_t Below(size_t bound) { return random_() % bound; }
  bool Chance(int per_thousand) { return std::cmp_less(Below(1000), per_thousand); }
  // Each run leaves out about half of the kinds of fault, so that the rest are not drowned.
  int Rate(size_t most) { return Chance(500) ? 0 : static_cast<int>(Below(most)); }
  template <typename Container>
  auto Pick(const Container& items) {
    return *std::next(items.begin(), static_cast<ptrdiff_t>(Below(items.size())));
  }

  void ActAsUser() {
    if (curses_.size() < Model::kMaxStages && Chance(curses_.size() < 3 ? 1000 : 100)) Declare();
    if (driver_.stages().empty()) return;
    if (Chance(driver_.jobs().empty() ? 300 : 30)) Submit();
    if (Chance(faults_.cancel) && !jobs_.empty()) {
      const auto job = static_cast<JobId>(Below(jobs_.size()));
      Send(JobCancelled{.job = job, .reason = absl::CancelledError(std::to_string(job))});
    }
    if (Chance(faults_.evict)) {
      const StageId stage = Pick(driver_.stages()).first;
      model_.NoteEviction(stage);
      Send(StageEvicted{stage});
    }
    if (Chance(faults_.release)) ReleaseIfUnused(Pick(driver_.stages()).first);
  }

  void Declare() {
    StageDeclared event{.stage = static_cast<StageId>(curses_.size()),
                        .output_on_worker = Chance(800)};
    for (size_t parents = Below(4); parents > 0 && !driver_.stages().empty(); --parents) {
      event.parents.push_back(Pick(driver_.stages()).first);
    }
    model_.Declare(event, static_cast<Model::Function>(Below(3)));
    curses_.push_back(Chance(30) ? static_cast<Curse>(1 + Below(3)) : Curse::kNone);
    Send(event);
  }

  void Submit() {
    JobSubmitted event{.job = static_cast<JobId>(jobs_.size()), .delivers = Chance(600)};
    for (size_t targets = 1 + Below(3); targets > 0; --targets) {
      event.targets.push_back(Pick(driver_.stages()).first);
    }
    jobs_.push_back(event);
    Send(event);
  }

  void ReleaseIfUnused(StageId stage) {
    for (const auto& [id, other] : driver_.stages()) {
      if (std::ranges::contains(other.parents, stage)) return;
    }
    for (const auto& [id, targets] : driver_.jobs()) {
      if (std::ranges::contains(targets, stage)) return;
    }
    Send(StageReleased{stage});
  }

  void Join() {
    Send(WorkerJoined{.worker = next_worker_++, .slots = static_cast<int>(1 + Below(3))});
  }

  void UpsetWorkers() {
    if (driver_.workers().size() < 5 && Chance(20)) Join();
    if (driver_.workers().empty()) return;
    if (Chance(faults_.crash)) dead_.insert(Pick(driver_.workers()).first);
    if (Chance(faults_.drain)) Send(WorkerDraining{Pick(driver_.workers()).first});
  }

  // What happens with or without faults. Reports arrive in any order, and deaths are noticed late.
  void Work() {
    const auto open = [](const auto& entry) { return !entry.second.draining; };
    if (std::ranges::none_of(driver_.workers(), open) && Chance(300)) Join();
    if (!dead_.empty() && Chance(200)) NoticeDeath(Pick(dead_));
    if (!driver_.plans_due().empty() && Chance(600)) Plan(Pick(driver_.plans_due()));
    if (!driver_.running().empty() && Chance(800)) Report(Pick(driver_.running()));
    if (!orphans_.empty() && Chance(100)) {
      Send(AttemptSucceeded{.attempt = orphans_.back(), .checksum = 0});
      orphans_.pop_back();
    }
    if (Chance(300)) {
      driver_.Advance(absl::Milliseconds(Below(Chance(200) ? 2000 : 50)));
      Send(Tick{});
    }
  }

  void NoticeDeath(WorkerId worker) {
    for (const AttemptId id : driver_.running()) {
      if (driver_.attempt(id).worker != worker) continue;
      orphans_.push_back(id);
      ++worker_losses_[KeyOf(id)];
    }
    dead_.erase(worker);
    Send(WorkerLost{worker});
  }

  void Plan(StageId id) {
    StagePlanned event{.stage = id};
    event.near.resize(Chance(50) ? 0 : 1 + Below(Model::kMaxTasks));
    const auto stage = driver_.stages().find(id);
    if (stage != driver_.stages().end() && !stage->second.parents.empty() && Chance(500)) {
      const StageId parent = Pick(stage->second.parents);
      const size_t tasks = driver_.stages().at(parent).tasks;
      for (std::optional<TaskRef>& near : event.near) {
        if (tasks > 0) near = TaskRef{.stage = parent, .task = static_cast<uint32_t>(Below(tasks))};
      }
    }
    Send(event);
  }

  void Report(AttemptId id) {
    const FakeDriver::Attempt attempt = driver_.attempt(id);
    if (dead_.contains(attempt.worker) || (stragglers_.contains(id) && Chance(950))) return;
    const Curse curse = attempt.task.task == 0 ? curses_[attempt.task.stage] : Curse::kNone;
    // A reader may have fetched an output before that was lost.
    std::vector<AttemptId> unreadable;
    for (const AttemptId input : attempt.inputs) {
      if (corrupt_.contains(input) || (IsGone(input) && Chance(500))) unreadable.push_back(input);
    }

    if (Chance(attempt.cancelled ? 500 : faults_.preemption)) {
      Send(AttemptFailed{.attempt = id, .blame = Blame::kNobody, .error = absl::UnknownError("")});
    } else if (!unreadable.empty()) {
      if (Chance(500)) unreadable = {Pick(unreadable)};
      ++fetch_failures_[attempt.task.stage];
      Send(FetchFailed{.attempt = id, .outputs = unreadable, .error = absl::DataLossError("")});
    } else if (curse == Curse::kKillsWorker) {
      dead_.insert(attempt.worker);
    } else if (curse == Curse::kThrows || Chance(faults_.task_failure)) {
      ++task_failures_[KeyOf(id)];
      Send(AttemptFailed{.attempt = id, .blame = Blame::kTask, .error = absl::InternalError("")});
    } else if (Chance(faults_.fatal_failure)) {
      Send(AttemptFailed{.attempt = id, .blame = Blame::kJob, .error = absl::NotFoundError("")});
    } else {
      if (curse == Curse::kWritesGarbage || Chance(faults_.corruption)) corrupt_.insert(id);
      Send(AttemptSucceeded{.attempt = id, .checksum = model_.Run(id, attempt, Below(3))});
    }
  }

  bool IsGone(AttemptId output) const {
    if (!driver_.IsAccepted(output)) return true;
    const FakeDriver::Attempt& writer = driver_.attempt(output);
    return dead_.contains(writer.worker) && driver_.stages().at(writer.task.stage).output_on_worker;
  }

  TaskKey KeyOf(AttemptId id) const {
    return {driver_.attempt(id).task.stage, driver_.attempt(id).task.task};
  }

  void Send(const Event& event) {
    std::optional<StageId> complaint;
    for (const Command& command : driver_.Send(event)) {
      if (const auto* launch = std::get_if<LaunchAttempt>(&command)) {
        NoteLaunch(launch->attempt);
      } else if (const auto* finish = std::get_if<FinishJob>(&command)) {
        CheckOutcome(*finish);
        if (absl::IsFailedPrecondition(finish->status) && finish->culprit.has_value()) {
          complaint = finish->culprit->stage;
        }
      }
    }
    if (complaint.has_value()) model_.NoteComplaint(*complaint);
  }

  void NoteLaunch(AttemptId id) {
    const TaskKey task = KeyOf(id);
    digest_ = Mix(Mix(Mix(digest_, task.first), task.second), driver_.attempt(id).worker);
    if (Chance(faults_.straggling)) stragglers_.insert(id);
    const auto is_original = [&](AttemptId other) {
      return other < id && KeyOf(other) == task && !driver_.attempt(other).cancelled;
    };
    if (std::ranges::any_of(driver_.running(), is_original)) ++tally_["speculative copy"];
  }

  // Each kind of fault has a status code of its own, which shows what must have happened.
  void CheckOutcome(const FinishJob& finish) {
    const JobSubmitted& job = jobs_[finish.job];
    ++tally_[absl::StatusCodeToString(finish.status.code())];
    if (finish.status.ok()) {
      model_.CheckResults(driver_.outcomes().at(finish.job).results, job.delivers);
      return;
    }
    if (!finish.culprit.has_value()) {
      EXPECT_EQ(finish.status, absl::CancelledError(std::to_string(finish.job)));
      return;
    }
    const TaskRef culprit = *finish.culprit;
    EXPECT_TRUE(std::ranges::any_of(
        job.targets, [&](StageId target) { return model_.DerivesFrom(target, culprit.stage); }));
    const TaskKey task(culprit.stage, culprit.task);
    const Policy policy;
    if (absl::IsInternal(finish.status)) {
      EXPECT_GE(task_failures_[task], policy.max_task_failures);
    } else if (absl::IsAborted(finish.status)) {
      EXPECT_GE(worker_losses_[task], policy.max_worker_losses);
    } else if (absl::IsDataLoss(finish.status)) {
      EXPECT_GE(fetch_failures_[culprit.stage], policy.max_fetch_rounds);
    } else if (absl::IsFailedPrecondition(finish.status)) {
      model_.CheckComplaint(culprit);
    } else {
      EXPECT_EQ(finish.status, absl::NotFoundError(""));
    }
  }

  std::mt19937_64 random_;
  Tally& tally_;
  FakeDriver driver_;
  Model model_;
  Faults faults_;
  uint64_t digest_ = 0;

  std::vector<Curse> curses_;       // By stage id.
  std::vector<JobSubmitted> jobs_;  // By job id.
  WorkerId next_worker_ = 0;
  std::set<WorkerId> dead_;         // The scheduler has not been told yet.
  std::vector<AttemptId> orphans_;  // Will report success after their worker was declared lost.
  std::set<AttemptId> stragglers_;
  std::set<AttemptId> corrupt_;

  std::map<TaskKey, int> task_failures_;
  std::map<TaskKey, int> worker_losses_;
  std::map<StageId, int> fetch_failures_;
};

}  // namespace

uint64_t Simulate(uint64_t seed, Tally& tally) { return Simulation(seed, tally).Run(); }

}  // namespace weir::scheduler
