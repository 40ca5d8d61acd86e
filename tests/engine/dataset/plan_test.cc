// What the planner decides, as a report shows it, and what it frees.

#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>
#include <functional>
#include <future>

#include "absl/cleanup/cleanup.h"
#include "tests/cluster/subprocess.h"
#include "tests/engine/dataset/job_test.h"

namespace weir {
namespace {

using absl_testing::IsOkAndHolds;
using Pair = std::pair<int64_t, int64_t>;

// (row % keys, 1).
Dataset<Pair> Ones(Context& context, int64_t rows, int64_t keys) {
  return context.Range(rows).Map([](int64_t row, int64_t k) { return Pair(row % k, 1); }, keys);
}

Dataset<Pair> Summed(const Dataset<Pair>& pairs) { return pairs.ReduceByKey(std::plus<>()); }

Dataset<Pair> Added(const Dataset<Pair>& left, const Dataset<Pair>& right) {
  return left.Join(right).MapValues([](const Pair& both) { return both.first + both.second; });
}

int64_t Total(const Dataset<Pair>& pairs) {
  return Value(pairs.Map(fn<&Pair::second>).Reduce(std::plus<>()));
}

int64_t Shuffles(const std::vector<StageReport>& stages) {
  return std::ranges::count(stages, "shuffle", &StageReport::kind);
}

TEST_F(JobTest, ValuesAreCombinedBeforeTheShuffleAndSmallPartitionsAreMerged) {
  EXPECT_THAT(Summed(Ones(context(), 1'000'000, 1000)).Count(), IsOkAndHolds(1000));
  const std::vector<StageReport> stages = Stages();
  ASSERT_EQ(stages.size(), 2);
  EXPECT_EQ(stages[0].operators, "Range > Map > ReduceByKey");
  EXPECT_EQ(stages[0].rows_in, 1'000'000);
  EXPECT_EQ(stages[0].rows_out, 1000 * stages[0].tasks);
  EXPECT_EQ(stages[1].rows_in, stages[0].rows_out);
  EXPECT_LE(stages[1].tasks, 5);
}

TEST_F(JobTest, AShuffleThatADatasetAlreadyFitsIsSkipped) {
  const auto sums = Summed(Ones(context(), 100'000, 5000));
  const auto both = Summed(Added(sums, Summed(Ones(context(), 50'000, 5000))));
  EXPECT_THAT(both.Count(), IsOkAndHolds(5000));
  EXPECT_EQ(Shuffles(Stages()), 2);
  // A Map may change keys.
  const auto merged = sums.Map([](const Pair& pair) { return Pair(pair.first / 2, pair.second); });
  EXPECT_THAT(Summed(merged).Count(), IsOkAndHolds(2500));
  EXPECT_EQ(Shuffles(Stages()), 3);
}

TEST_F(JobTest, ASmallJoinSideIsBroadcastAndItsResultIsNotTakenAsPartitioned) {
  const auto joined = Added(Ones(context(), 1'000'000, 100), Ones(context(), 50, 50));
  EXPECT_THAT(joined.Count(), IsOkAndHolds(500'000));
  EXPECT_EQ(Shuffles(Stages()), 1);
  EXPECT_EQ(Stages().front().rows_out, 50);
  EXPECT_THAT(Summed(joined).Count(), IsOkAndHolds(50));
}

TEST_F(JobTest, ASkewedJoinPartitionIsSplitUnlessItsKeyMustStayTogether) {
  const auto skewed = Ones(context(), 3'000'000, 1).Union(Ones(context(), 100'000, 100'000));
  const auto joined = Added(skewed, Ones(context(), 500'000, 500'000));
  EXPECT_THAT(joined.Count(), IsOkAndHolds(3'100'000));
  EXPECT_GE(Stages().back().tasks, 4);
  EXPECT_THAT(Summed(joined).Count(), IsOkAndHolds(100'000));
  EXPECT_EQ(Total(Summed(joined)), 6'200'000);
  EXPECT_THAT(Ones(context(), 500'000, 500'000).LeftJoin(skewed).Count(), IsOkAndHolds(3'500'000));
}

TEST_F(JobTest, TheOtherSideOfASplitJoinIsComputedOnce) {
  const Counter calls = context().Counter("calls");
  const auto counted = [](const Pair& /*pair*/, Counter& counter) {
    counter.Add();
    return true;
  };
  const auto keys = Summed(Ones(context(), 400'000, 400'000)).Filter(counted, calls);
  const auto skewed = Ones(context(), 2'000'000, 1);
  for (uint64_t seed = 0; seed < 4; ++seed) {
    const auto joined = Added(keys.Sample(0.5, seed), skewed);
    EXPECT_THAT(Value(joined.Count()), testing::AnyOf(0, 2'000'000));
    EXPECT_GE(Stages().back().tasks, 4);
  }
  EXPECT_EQ(calls.value(), 4 * 400'000);
}

TEST_F(JobTest, ADatasetJoinedWithItselfThirtyTimesPlansQuickly) {
  Dataset<Pair> pairs = Ones(context(), 10, 10);
  for (int round = 0; round < 30; ++round) pairs = Added(pairs, pairs);
  EXPECT_EQ(Total(pairs), int64_t{10} << 30);
}

TEST_F(JobTest, LongChainsRunUpToTheLimitAndAreRefusedPastIt) {
  Dataset<Pair> pairs = Ones(context(), 10, 10);
  const auto extend = [&](int operators) {
    while (operators-- > 0) pairs = pairs.MapValues([](int64_t value) { return value + 1; });
  };
  extend(9900);
  EXPECT_EQ(Total(pairs), 99'010);
  extend(200);
  EXPECT_THAT(pairs.Count(), FailsWith("more than 10000 operators"));

  Dataset<int64_t> doubled = context().Range(10);
  for (int round = 0; round < 40; ++round) doubled = doubled.Union(doubled);
  EXPECT_THAT(doubled.Count(), FailsWith("Repartition its inputs"));
}

TEST_F(JobTest, ThousandsOfPartitionsNeedFewDescriptors) {
  rlimit before;
  getrlimit(RLIMIT_NOFILE, &before);
  const absl::Cleanup restore = [&] { setrlimit(RLIMIT_NOFILE, &before); };
  const rlimit few = {256, before.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  options().memory = int64_t{16} << 20;

  const auto lines = context().Range(0, 100'000, 5000).Repartition(5000).Map([](int64_t number) {
    return absl::StrCat(number);
  });
  ASSERT_THAT(lines.WriteLines(Path("out")), absl_testing::IsOk());
  EXPECT_EQ(Names("out").size(), 5001);
  EXPECT_THAT(context().ReadLines(Path("out")).Distinct().Count(), IsOkAndHolds(100'000));
}

TEST_F(JobTest, ShufflesGoWithTheLastDatasetThatNeedsThem) {
  {
    const auto sums = Summed(Ones(context(), 500'000, 500'000));
    EXPECT_EQ(Total(sums), 500'000);
    EXPECT_GT(ScratchBytes(), 500'000);
    EXPECT_THAT(sums.Count(), IsOkAndHolds(500'000));
    EXPECT_EQ(Stages().front().rows_out, 500'000);
  }
  EXPECT_TRUE(Eventually([&] { return ScratchBytes() < 1000; }));
}

TEST_F(JobTest, ALoopThatUncachesEachRoundKeepsItsScratchFlat) {
  const auto fixed = Summed(Ones(context(), 100'000, 100'000));
  Dataset<Pair> current = fixed;
  int64_t early_bytes = 0;
  for (int round = 1; round <= 12; ++round) {
    const auto shifted = Added(current, fixed).Map([](const Pair& pair) {
      return Pair((pair.first + 1) % 100'000, pair.second);
    });
    const auto next = Summed(shifted).Cache();
    ASSERT_EQ(Total(next), 100'000 * (round + 1));
    std::exchange(current, next).Uncache();
    if (round == 2) early_bytes = ScratchBytes();
  }
  EXPECT_TRUE(Eventually([&] { return ScratchBytes() < early_bytes * 5 / 4; }));
  // The shuffle that every round reads was kept.
  EXPECT_EQ(Stages().front().attempts, Stages().front().tasks);
}

TEST_F(JobTest, ADatasetThatHasRunInAnotherContextIsRefused) {
  const auto other = Context::Create({.in_process = true}).value();
  const auto foreign = Summed(Ones(*other, 100, 100));
  ASSERT_THAT(foreign.Count(), IsOkAndHolds(100));
  const auto own = Summed(Ones(context(), 5, 5));
  EXPECT_THAT(own.Union(foreign).Count(), FailsWith("another Context"));
}

TEST_F(JobTest, AnActionDoesNotWaitForAnothersSample) {
  const auto wait_for_file = [](int64_t number, const std::string& folder) {
    std::ofstream(folder + "started").close();
    Eventually([&] { return std::filesystem::exists(folder + "go"); });
    return number;
  };
  const auto sorted = context().Range(1).Map(wait_for_file, Path("")).SortBy(std::negate<>());
  auto slow = std::async(std::launch::async, [&] { return sorted.Count(); });
  ASSERT_TRUE(Eventually([&] { return std::filesystem::exists(Path("started")); }));
  auto same = std::async(std::launch::async, [&] { return sorted.Count(); });
  auto quick = std::async(std::launch::async, [&] { sorted.Cache(); });
  EXPECT_EQ(quick.wait_for(std::chrono::seconds(10)), std::future_status::ready);
  Put("go", "");
  EXPECT_THAT(slow.get(), IsOkAndHolds(1));
  EXPECT_THAT(same.get(), IsOkAndHolds(1));
}

TEST_F(JobTest, ActionsFromSeveralThreadsShareAContext) {
  const auto sums = Summed(Ones(context(), 200'000, 1000)).Cache();
  std::vector<std::future<int64_t>> totals;
  for (int thread = 0; thread < 8; ++thread) {
    totals.push_back(std::async(std::launch::async, [&] { return Total(Added(sums, sums)); }));
  }
  for (std::future<int64_t>& total : totals) EXPECT_EQ(total.get(), 400'000);
}

}  // namespace
}  // namespace weir
