#include "tests/scheduler/story.h"

#include <algorithm>
#include <optional>
#include <variant>

#include "absl/functional/overload.h"
#include "absl/log/check.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"

namespace weir::scheduler {
namespace {

void Append(std::string& list, std::string_view item, std::string_view separator = ", ") {
  if (!item.empty()) absl::StrAppend(&list, list.empty() ? "" : separator, item);
}

}  // namespace

void Story::TearDown() { driver_.ReleaseAllAndExpectNothingLeft(); }

std::string Story::Join(int workers, int slots) {
  std::string log;
  for (int i = 0; i < workers; ++i) {
    Append(log, Send(WorkerJoined{.worker = ++last_worker_, .slots = slots}));
  }
  return log;
}

void Story::Declare(const std::string& name, const StageShape& shape) {
  StageDeclared event{.stage = static_cast<StageId>(names_.size()),
                      .output_on_worker = !shape.to_driver};
  for (const std::string& parent : shape.parents) event.parents.push_back(Id(parent));
  names_.push_back(name);
  shapes_.push_back(shape);
  EXPECT_EQ(Send(event), "");
}

StageId Story::Id(std::string_view stage) const {
  const auto found = std::ranges::find(names_, stage);
  CHECK(found != names_.end()) << "no stage is called " << stage;
  return static_cast<StageId>(found - names_.begin());
}

std::string Story::Submit(const std::vector<std::string>& targets, bool delivers) {
  JobSubmitted event{.job = ++last_job_, .delivers = delivers};
  for (const std::string& target : targets) event.targets.push_back(Id(target));
  return Send(event);
}

std::string Story::Cancel(JobId job) {
  return Send(JobCancelled{.job = job, .reason = absl::CancelledError("interrupted")});
}

std::string Story::Send(const Event& event) {
  std::string log;
  std::vector<Command> commands = driver_.Send(event);
  while (true) {
    for (const Command& command : commands) {
      if (const auto* launch = std::get_if<LaunchAttempt>(&command))
        last_attempt_ = launch->attempt;
      Append(log, Describe(command));
    }
    if (driver_.plans_due().empty()) return log;
    commands = driver_.Send(PlanOf(*driver_.plans_due().begin()));
  }
}

std::string Story::Wait(absl::Duration time) {
  driver_.Advance(time);
  return Send(Tick{});
}

AttemptId Story::Attempt(std::string_view name) const {
  for (AttemptId id = last_attempt_; id > 0; --id) {
    if (name == Name(id) || name == Name(driver_.attempt(id).task)) return id;
  }
  LOG(FATAL) << name << " was never launched";
}

std::string Story::Succeed(std::string_view attempt, uint64_t checksum) {
  return Send(AttemptSucceeded{.attempt = Attempt(attempt), .checksum = checksum});
}

std::string Story::Fail(std::string_view attempt, Blame blame, const absl::Status& error) {
  return Send(AttemptFailed{.attempt = Attempt(attempt), .blame = blame, .error = error});
}

std::string Story::FailToRead(std::string_view attempt, std::string_view input) {
  FetchFailed event{.attempt = Attempt(attempt), .error = absl::DataLossError("bad block")};
  for (const AttemptId output : driver_.attempt(event.attempt).inputs) {
    if (Name(driver_.attempt(output).task) == input) event.outputs.push_back(output);
  }
  EXPECT_EQ(event.outputs.size(), 1U) << attempt << " does not read " << input;
  return Send(event);
}

std::string Story::RunToEnd() {
  const AttemptId before = last_attempt_;
  while (!driver_.running().empty()) {
    Send(AttemptSucceeded{.attempt = *driver_.running().begin(), .checksum = 0});
  }
  std::string log;
  for (AttemptId id = before + 1; id <= last_attempt_; ++id) {
    Append(log, Name(driver_.attempt(id).task), " ");
  }
  return log;
}

std::string Story::CulpritOf(JobId job) const {
  const std::optional<TaskRef>& culprit = driver_.outcomes().at(job).culprit;
  return culprit.has_value() ? Name(*culprit) : "";
}

std::string Story::Name(TaskRef task) const {
  return absl::StrCat(names_[task.stage], "/", task.task);
}

std::string Story::Name(AttemptId attempt) const {
  return absl::StrCat(Name(driver_.attempt(attempt).task), "@", driver_.attempt(attempt).worker);
}

std::string Story::Describe(const Command& command) const {
  return std::visit(
      absl::Overload{[](const PlanStage&) { return std::string(); },
                     [&](const LaunchAttempt& launch) { return "run " + Name(launch.attempt); },
                     [&](const CancelAttempt& cancel) { return "cancel " + Name(cancel.attempt); },
                     [&](const AcceptOutput& accept) { return "accept " + Name(accept.attempt); },
                     [&](const DiscardOutput& drop) { return "discard " + Name(drop.attempt); },
                     [](const FinishJob& end) {
                       return absl::StrCat("job ", end.job, end.status.ok() ? " ok" : " failed");
                     }},
      command);
}

StagePlanned Story::PlanOf(StageId stage) const {
  const StageShape& shape = shapes_[stage];
  StagePlanned plan{.stage = stage, .near = std::vector<std::optional<TaskRef>>(shape.tasks)};
  for (uint32_t task = 0; shape.narrow && task < shape.tasks; ++task) {
    plan.near[task] = TaskRef{.stage = Id(shape.parents.front()), .task = task};
  }
  return plan;
}

}  // namespace weir::scheduler
