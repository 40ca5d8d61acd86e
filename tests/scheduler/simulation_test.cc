#include "tests/scheduler/simulation.h"

#include <cstdint>
#include <iostream>

#include "gtest/gtest.h"

namespace weir::scheduler {
namespace {

TEST(Simulation, TenThousandRunsUnderRandomFaultsKeepEveryRule) {
  Tally tally;
  for (uint64_t seed = 0; seed < 10'000; ++seed) {
    Simulate(seed, tally);
    ASSERT_FALSE(HasFailure()) << "seed " << seed;
  }
  // The runs prove little unless they reach every way in which a job can end.
  for (const char* name : {"OK", "CANCELLED", "INTERNAL", "NOT_FOUND", "ABORTED", "DATA_LOSS",
                           "FAILED_PRECONDITION", "speculative copy"}) {
    std::cout << name << ": " << tally[name] << '\n';
    EXPECT_GE(tally[name], 100) << name;
  }
}

// Abseil gives each hash table its own order, so a dependence on that would show here.
TEST(Simulation, TheSameEventsGiveTheSameLaunches) {
  Tally tally;
  for (uint64_t seed = 0; seed < 200; ++seed) {
    EXPECT_EQ(Simulate(seed, tally), Simulate(seed, tally)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace weir::scheduler
