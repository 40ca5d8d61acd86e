#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace weir::scheduler {

// How often each notable thing happened, by name.
using Tally = std::map<std::string, int>;

// Runs random jobs on a random graph under random faults, then lets the faults stop. Fails the test
// if a rule of FakeDriver is broken, a job hangs or fails without cause, or anything is computed
// from two versions of one output. Returns a digest of the attempts that were launched.
uint64_t Simulate(uint64_t seed, Tally& tally);

}  // namespace weir::scheduler
