#include "engine/scheduler/job_table.h"

#include <algorithm>
#include <utility>

#include "absl/log/check.h"
#include "engine/scheduler/versions.h"

namespace weir::scheduler {
namespace {

// A copy, since finishing a job changes the stage's demand.
std::vector<JobId> JobsNeeding(const Stage& stage) {
  std::vector<JobId> ids;
  ids.reserve(stage.demand.size());
  for (const auto& [id, count] : stage.demand) ids.push_back(id);
  return ids;
}

}  // namespace

void JobTable::Submit(const JobSubmitted& submitted) {
  const auto [entry, added] = jobs_.try_emplace(submitted.job, Job{.delivers = submitted.delivers});
  CHECK(added) << "job " << submitted.job << " was submitted twice";
  std::vector<Stage*>& targets = entry->second.targets;
  for (const StageId id : submitted.targets) targets.push_back(&graph_.Get(id));
  graph_.AddDemand(submitted.job, targets);
  FinishIfSatisfied(submitted.job);
}

void JobTable::FinishSatisfied(const Stage& stage) {
  for (const JobId id : JobsNeeding(stage)) FinishIfSatisfied(id);
}

void JobTable::Fail(JobId id, const absl::Status& error, std::optional<TaskRef> culprit) {
  if (jobs_.contains(id)) Finish({.job = id, .status = error, .culprit = culprit});
}

void JobTable::FailAllNeeding(TaskRef culprit, const absl::Status& error) {
  for (const JobId id : JobsNeeding(graph_.Get(culprit.stage))) Fail(id, error, culprit);
}

void JobTable::FinishIfSatisfied(JobId id) {
  const Job& job = jobs_.at(id);
  if (!std::ranges::all_of(job.targets, &Stage::complete)) return;
  if (job.delivers) NoteDelivery(job.targets);
  Finish({.job = id});
}

void JobTable::Finish(FinishJob finish) {
  graph_.RemoveDemand(finish.job, jobs_.at(finish.job).targets);
  jobs_.erase(finish.job);
  commands_.emplace_back(std::move(finish));
}

}  // namespace weir::scheduler
