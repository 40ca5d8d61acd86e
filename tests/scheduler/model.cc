#include "tests/scheduler/model.h"

#include "gtest/gtest.h"

namespace weir::scheduler {

uint64_t Mix(uint64_t state, uint64_t value) {
  const uint64_t product = (state ^ value ^ 0x5bd1e995) * 0x9e3779b97f4a7c15;
  return (product ^ (product >> 29U)) | 1U;
}

void Model::Declare(const StageDeclared& stage, Function function) {
  std::bitset<kMaxStages> ancestry;
  ancestry.set(stage.stage);
  for (const StageId parent : stage.parents) ancestry |= ancestry_[parent];
  ancestry_.push_back(ancestry);
  functions_.push_back(function);
}

uint64_t Model::Run(AttemptId id, const FakeDriver::Attempt& attempt, uint64_t noise) {
  Lineage lineage = Merge(attempt.inputs);
  const auto [stage, task] = attempt.task;
  uint64_t value = Mix(Mix(0, stage), task);
  if (functions_[stage] != Function::kConstant) {
    for (const auto& outputs : lineage) {
      for (const uint64_t input : outputs) value = Mix(value, input);
    }
  }
  if (functions_[stage] == Function::kRandom) value = Mix(value, noise);
  lineage[stage][task] = value;
  lineages_[id] = lineage;
  for (size_t source = 0; source < kMaxStages; ++source) {
    if (lineage[source][0] != 0 || source == stage) sources_[stage].set(source);
  }
  return value;
}

void Model::CheckResults(const std::vector<AttemptId>& results, bool delivers) {
  const Lineage lineage = Merge(results);
  if (!delivers) return;
  for (size_t stage = 0; stage < ancestry_.size(); ++stage) {
    const bool excused = (sources_[stage] & given_up_).any();
    for (size_t task = 0; task < kMaxTasks; ++task) {
      const uint64_t value = lineage[stage][task];
      if (value == 0) continue;
      uint64_t& seen = delivered_[stage][task];
      EXPECT_TRUE(seen == 0 || seen == value || excused)
          << "two jobs delivered different versions of " << stage << "/" << task;
      seen = value;
    }
  }
}

void Model::NoteEviction(StageId stage) {
  if (functions_[stage] == Function::kRandom) given_up_.set(stage);
  delivered_[stage] = {};
}

void Model::CheckComplaint(TaskRef culprit) {
  EXPECT_TRUE(functions_[culprit.stage] == Function::kRandom) << "the culprit is deterministic";
  EXPECT_NE(delivered_[culprit.stage][culprit.task], 0U) << "the culprit was not delivered";
}

void Model::NoteComplaint(StageId stage) {
  for (StageId other = 0; other < ancestry_.size(); ++other) {
    if (sources_[other][stage]) delivered_[other] = {};
  }
}

Model::Lineage Model::Merge(const std::vector<AttemptId>& outputs) const {
  Lineage merged = {};
  for (const AttemptId output : outputs) {
    const Lineage& lineage = lineages_.at(output);
    for (size_t stage = 0; stage < ancestry_.size(); ++stage) {
      for (size_t task = 0; task < kMaxTasks; ++task) {
        const uint64_t value = lineage[stage][task];
        if (value == 0) continue;
        uint64_t& known = merged[stage][task];
        if (known != 0 && known != value) {
          ADD_FAILURE() << "two versions of " << stage << "/" << task << " are mixed";
        }
        known = value;
      }
    }
  }
  return merged;
}

}  // namespace weir::scheduler
