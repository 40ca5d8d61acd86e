#include "tests/scheduler/fake_driver.h"

#include <algorithm>
#include <variant>

#include "gtest/gtest.h"

namespace weir::scheduler {
namespace {

// Cheaper than EXPECT_TRUE, to compile and in the simulation's millions of calls.
void Expect(bool holds, const char* rule) {
  if (!holds) ADD_FAILURE() << "broken rule: " << rule;
}

}  // namespace

std::vector<Command> FakeDriver::Send(const Event& event) {
  std::visit([this](const auto& news) { Note(news); }, event);
  std::vector<Command> commands = scheduler_.Handle(event, now_);
  for (const Command& command : commands) {
    std::visit([this](const auto& order) { Obey(order); }, command);
  }
  if (const auto* released = std::get_if<StageReleased>(&event)) {
    Expect(stages_.at(released->stage).accepted.empty(), "a released stage has no outputs");
    stages_.erase(released->stage);
  }
  CheckBooks();
  return commands;
}

void FakeDriver::ReleaseAllAndExpectNothingLeft() {
  ASSERT_TRUE(jobs_.empty()) << "job " << jobs_.begin()->first << " has not finished";
  while (!stages_.empty()) Send(StageReleased{stages_.rbegin()->first});
  Expect(outputs_.empty(), "every output is discarded in the end");
  Expect(scheduler_.census() == Census{}, "the scheduler keeps nothing in the end");
}

bool FakeDriver::IsAccepted(AttemptId id) const {
  const TaskRef task = attempt(id).task;
  const auto stage = stages_.find(task.stage);
  if (stage == stages_.end()) return false;
  const auto output = stage->second.accepted.find(task.task);
  return output != stage->second.accepted.end() && output->second == id;
}

void FakeDriver::Note(const StageDeclared& event) {
  stages_[event.stage] = {.parents = event.parents, .output_on_worker = event.output_on_worker};
}

void FakeDriver::Note(const StagePlanned& event) {
  plans_due_.erase(event.stage);
  if (const auto stage = stages_.find(event.stage); stage != stages_.end()) {
    stage->second.planned = true;
    stage->second.tasks = event.near.size();
  }
}

void FakeDriver::Note(const WorkerLost& event) {
  std::erase_if(running_, [&](AttemptId id) { return attempt(id).worker == event.worker; });
  workers_.erase(event.worker);
}

void FakeDriver::Note(const AttemptSucceeded& event) {
  if (End(event.attempt)) outputs_.insert(event.attempt);
}

void FakeDriver::Obey(const PlanStage& command) {
  Stage& stage = stages_.at(command.stage);
  Expect(!stage.asked, "a stage is planned once");
  Expect(InUse().contains(command.stage), "only a stage that a job needs is planned");
  OutputsOf(stage.parents);
  stage.asked = true;
  plans_due_.insert(command.stage);
}

void FakeDriver::Obey(const LaunchAttempt& command) {
  const Stage& stage = stages_.at(command.task.stage);
  Worker& worker = workers_.at(command.worker);
  Expect(command.attempt == attempts_.size() + 1, "attempt ids count up from 1");
  Expect(command.task.task < stage.tasks, "only planned tasks run");
  Expect(!stage.accepted.contains(command.task.task), "a task with an output does not run");
  Expect(!worker.draining, "a draining worker gets no task");
  Expect(--worker.idle_slots >= 0, "a slot runs one attempt");
  int rivals = 0;
  for (const AttemptId id : running_) {
    const Attempt& other = attempt(id);
    if (other.cancelled || other.task.stage != command.task.stage) continue;
    if (other.task.task != command.task.task) continue;
    Expect(++rivals == 1 && other.worker != command.worker, "a task has one copy, elsewhere");
  }
  attempts_.push_back(
      {.task = command.task, .worker = command.worker, .inputs = OutputsOf(stage.parents)});
  running_.insert(command.attempt);
}

void FakeDriver::Obey(const CancelAttempt& command) {
  Attempt& attempt = attempts_.at(command.attempt - 1);
  Expect(
      running_.contains(command.attempt) && !attempt.cancelled && attempt.worker == command.worker,
      "only a running attempt is cancelled, and once");
  attempt.cancelled = true;
}

void FakeDriver::Obey(const AcceptOutput& command) {
  Expect(outputs_.contains(command.attempt), "an accepted output exists");
  Expect(!attempt(command.attempt).cancelled, "a cancelled attempt's output is refused");
  Expect(stages_.at(command.task.stage).accepted.emplace(command.task.task, command.attempt).second,
         "a task has one output");
}

void FakeDriver::Obey(const DiscardOutput& command) {
  Expect(outputs_.erase(command.attempt) == 1, "an output is discarded once");
  Expect(attempt(command.attempt).worker == command.worker, "a discard names the writer's worker");
  if (IsAccepted(command.attempt)) stages_.at(command.task.stage).accepted.erase(command.task.task);
}

void FakeDriver::Obey(const FinishJob& command) {
  const auto job = jobs_.extract(command.job);
  ASSERT_FALSE(job.empty()) << "job " << command.job << " finished twice";
  Outcome& outcome =
      outcomes_[command.job] = {.status = command.status, .culprit = command.culprit};
  if (command.status.ok()) outcome.results = OutputsOf(job.mapped());
}

bool FakeDriver::End(AttemptId id) {
  if (running_.erase(id) == 0) return false;
  ++workers_.at(attempt(id).worker).idle_slots;
  return true;
}

std::vector<AttemptId> FakeDriver::OutputsOf(const std::vector<StageId>& stages) const {
  std::vector<AttemptId> outputs;
  for (const StageId id : stages) {
    const Stage& stage = stages_.at(id);
    Expect(stage.complete(), "only a stage with all of its outputs is read");
    for (const auto& [task, output] : stage.accepted) outputs.push_back(output);
  }
  return outputs;
}

std::set<StageId> FakeDriver::InUse() const {
  std::set<StageId> in_use;
  std::vector<StageId> next;
  for (const auto& [job, targets] : jobs_) next.insert(next.end(), targets.begin(), targets.end());
  while (!next.empty()) {
    const StageId id = next.back();
    next.pop_back();
    const Stage& stage = stages_.at(id);
    if (in_use.insert(id).second && !stage.complete()) {
      next.insert(next.end(), stage.parents.begin(), stage.parents.end());
    }
  }
  return in_use;
}

void FakeDriver::CheckBooks() {
  const std::set<StageId> in_use = InUse();
  for (const AttemptId id : running_) {
    const TaskRef task = attempt(id).task;
    Expect(attempt(id).cancelled || (in_use.contains(task.stage) &&
                                     !stages_.at(task.stage).accepted.contains(task.task)),
           "an attempt that no job waits for is cancelled");
  }
  for (const AttemptId id : outputs_) {
    Expect(IsAccepted(id), "an output is accepted or discarded at once");
    Expect(workers_.contains(attempt(id).worker) ||
               !stages_.at(attempt(id).task.stage).output_on_worker,
           "an output goes with its worker");
  }
  for (auto& [id, stage] : stages_) {
    if (!stage.evicting || in_use.contains(id)) continue;
    Expect(stage.accepted.empty(), "an evicted stage is emptied once it is out of use");
    stage.evicting = false;
  }
  for (const auto& [job, targets] : jobs_) {
    Expect(!std::ranges::all_of(targets, [&](StageId id) { return stages_.at(id).complete(); }),
           "a job finishes as soon as its targets are complete");
  }
  const Census census = scheduler_.census();
  Expect(census.jobs == jobs_.size() && census.stages == stages_.size() &&
             census.attempts == running_.size() && census.outputs == outputs_.size(),
         "the census agrees with the commands");
}

}  // namespace weir::scheduler
