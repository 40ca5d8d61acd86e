#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "tests/scheduler/fake_driver.h"

namespace weir::scheduler {

// A fixture for telling the scheduler a story. Stages have names, and "map/0" is a task. Each step
// answers any PlanStage at once, and returns the other commands that followed, as in
//   "accept map/0@2, run sum/0@1, cancel map/0@1, discard map/1@2, job 1 ok, job 2 failed"
// where @ gives the worker. Every story ends with a check that no state is left.
class Story : public testing::Test {
 protected:
  struct StageShape {
    uint32_t tasks = 1;
    std::vector<std::string> parents;
    bool to_driver = false;
    bool narrow = false;  // Task i is near task i of the first parent.
  };

  void TearDown() override;

  // Adds workers with the next ids, starting at 1.
  std::string Join(int workers, int slots = 1);
  void Declare(const std::string& name, const StageShape& shape);
  StageId Id(std::string_view stage) const;

  // Jobs get the ids 1, 2, ...
  std::string Submit(const std::vector<std::string>& targets, bool delivers = true);
  std::string Cancel(JobId job);
  std::string Send(const Event& event);
  // Lets time pass, and ticks.
  std::string Wait(absl::Duration time);

  // The latest attempt of "map/0", or of "map/0@2".
  AttemptId Attempt(std::string_view name) const;
  std::string Succeed(std::string_view attempt, uint64_t checksum = 0);
  std::string Fail(std::string_view attempt, Blame blame = Blame::kTask,
                   const absl::Status& error = absl::InternalError("boom"));
  // `attempt` fails to read what it was given as the output of the task `input`.
  std::string FailToRead(std::string_view attempt, std::string_view input);
  // Lets every attempt succeed with checksum 0, oldest first, until none runs. Returns the tasks
  // that were launched meanwhile, as in "map/1 sum/0".
  std::string RunToEnd();

  const absl::Status& StatusOf(JobId job) const { return driver_.outcomes().at(job).status; }
  std::string CulpritOf(JobId job) const;

 private:
  std::string Name(TaskRef task) const;
  std::string Name(AttemptId attempt) const;
  std::string Describe(const Command& command) const;
  StagePlanned PlanOf(StageId stage) const;

  FakeDriver driver_;
  std::vector<std::string> names_;  // By stage id.
  std::vector<StageShape> shapes_;
  WorkerId last_worker_ = 0;
  JobId last_job_ = 0;
  AttemptId last_attempt_ = 0;
};

}  // namespace weir::scheduler
