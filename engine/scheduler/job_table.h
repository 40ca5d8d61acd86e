#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "absl/status/status.h"
#include "engine/scheduler/events.h"
#include "engine/scheduler/stage_graph.h"

namespace weir::scheduler {

// The running jobs. Issues FinishJob, and keeps the graph's demand in step with it.
class JobTable {
 public:
  JobTable(StageGraph& graph, std::vector<Command>& commands)
      : graph_(graph), commands_(commands) {}

  void Submit(const JobSubmitted& submitted);

  // Finishes those of the jobs that need `stage` whose targets are all complete.
  void FinishSatisfied(const Stage& stage);

  // Ignores a job that has finished. REQUIRES: `error` is not OK.
  void Fail(JobId id, const absl::Status& error, std::optional<TaskRef> culprit);
  // Fails every job that needs the culprit's stage.
  void FailAllNeeding(TaskRef culprit, const absl::Status& error);

  size_t size() const { return jobs_.size(); }

 private:
  struct Job {
    std::vector<Stage*> targets;
    bool delivers;
  };

  void FinishIfSatisfied(JobId id);
  void Finish(FinishJob finish);

  StageGraph& graph_;
  std::vector<Command>& commands_;
  std::map<JobId, Job> jobs_;
};

}  // namespace weir::scheduler
