#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "engine/scheduler/events.h"
#include "tests/scheduler/fake_driver.h"

namespace weir::scheduler {

// Computes what simulated tasks write, and tracks which version of every output each result came
// from. Fails the test when versions mix.
class Model {
 public:
  static constexpr size_t kMaxStages = 8;
  static constexpr size_t kMaxTasks = 5;

  enum class Function : uint8_t {
    kDeterministic,
    kConstant,  // Hides any change in its input.
    kRandom,    // Differs now and then.
  };

  // Stage ids count up from 0.
  void Declare(const StageDeclared& stage, Function function);

  // Returns the checksum of the attempt's output. `noise` feeds a random function.
  uint64_t Run(AttemptId id, const FakeDriver::Attempt& attempt, uint64_t noise);

  // A job succeeded with these outputs. If it delivers them, they must also agree with all that was
  // delivered before, unless the user was told of the change or gave the values up.
  void CheckResults(const std::vector<AttemptId>& results, bool delivers);

  void NoteEviction(StageId stage);
  // The user was told that `culprit` changed after its output was used for a delivered result.
  void CheckComplaint(TaskRef culprit);
  // The user was told so, and no longer expects the stage's old values.
  void NoteComplaint(StageId stage);

  // True if `stage` is `ancestor`, or below it.
  bool DerivesFrom(StageId stage, StageId ancestor) const { return ancestry_[stage][ancestor]; }

 private:
  // The value of each output that something was computed from, or 0.
  using Lineage = std::array<std::array<uint64_t, kMaxTasks>, kMaxStages>;

  Lineage Merge(const std::vector<AttemptId>& outputs) const;

  std::vector<Function> functions_;
  std::vector<std::bitset<kMaxStages>> ancestry_;
  // Like `ancestry_`, but without what lies behind a stage of no tasks, which passes on no data.
  std::array<std::bitset<kMaxStages>, kMaxStages> sources_;
  std::map<AttemptId, Lineage> lineages_;
  Lineage delivered_ = {};
  std::bitset<kMaxStages> given_up_;  // Random stages that were evicted at some time.
};

// A step of a hash chain. Never 0.
uint64_t Mix(uint64_t state, uint64_t value);

}  // namespace weir::scheduler
