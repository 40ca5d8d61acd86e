// Sources, the operators that need no shuffle, and actions, each against a plain model.

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>
#include <ranges>

#include "absl/strings/str_join.h"
#include "tests/engine/dataset/job_test.h"
#include "tests/engine/dataset/sales.h"

namespace weir {
namespace {

using absl_testing::IsOk;
using absl_testing::IsOkAndHolds;
using testing::ElementsAre;
using testing::IsEmpty;

std::vector<int64_t> Numbers(int64_t begin, int64_t end) {
  return std::views::iota(begin, end) | std::ranges::to<std::vector>();
}

TEST_P(EveryShapeTest, SourcesKeepTheirOrder) {
  constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
  EXPECT_SAME(Value(context().Range(100'000).Collect()), Numbers(0, 100'000));
  EXPECT_SAME(Value(context().Range(-5, 3, 20).Collect()), Numbers(-5, 3));
  EXPECT_SAME(Value(context().Range(kMost - 3, kMost).Collect()), Numbers(kMost - 3, kMost));
  const std::vector<Sale> sales = RandomSales(20'000, 1);
  EXPECT_SAME(Value(context().Parallelize(sales).Collect()), sales);
  EXPECT_SAME(Value(context().Parallelize(sales, 3).Collect()), sales);
}

TEST_P(EveryShapeTest, LinesSurviveWritingAndReading) {
  std::vector<std::string> lines;
  for (const Sale& sale : RandomSales(30'000, 2)) lines.push_back(sale.store);
  Put("in/a.txt", absl::StrJoin(lines, "\n") + "\n");
  Put("in/b.txt", "windows\r\nno end");
  Put("in/empty.txt", "");
  lines.insert(lines.end(), {"windows", "no end"});
  ASSERT_THAT(context().ReadLines(Path("in/*.txt")).WriteLines(Path("out")), IsOk());
  EXPECT_TRUE(std::ranges::equal(Value(context().ReadLines(Path("out")).Collect()), lines));
}

TEST_P(EveryShapeTest, FusedOperatorsAgreeWithALoop) {
  const std::vector<Sale> sales = RandomSales(20'000, 3);
  const std::vector<int32_t> rates = {2, 3, 5};
  const auto got =
      context()
          .Parallelize(sales)
          .Filter([](const Sale& sale, int least) { return sale.cents >= least; }, 300)
          .FlatMap<Sale>([](const Sale& sale, auto& emit) {
            for (int copy = 0; copy < sale.cents % 4; ++copy) emit(sale.user, copy, sale.store);
          })
          .KeyBy(fn<&Sale::user>)
          .MapValues([](const Sale& sale, const std::vector<int32_t>& rate,
                        const std::string& mark) { return absl::StrCat(rate[sale.cents], mark); },
                     context().Broadcast(rates), "%")
          .Map([](const auto& pair) { return absl::StrCat(pair.first, ":", pair.second); })
          .Collect();
  std::vector<std::string> want;
  for (const Sale& sale : sales) {
    for (int copy = 0; sale.cents >= 300 && copy < sale.cents % 4; ++copy) {
      want.push_back(absl::StrCat(sale.user, ":", rates[copy], "%"));
    }
  }
  EXPECT_SAME(Value(got), want);
  EXPECT_EQ(Stages().size(), 1);
}

TEST_P(EveryShapeTest, ViewsOfATemporaryOutliveIt) {
  const auto got = context()
                       .Range(3000)
                       .FlatMap<std::string_view>([](int64_t number, auto& emit) {
                         const std::string text =
                             absl::StrCat(number, std::string(number % 40, 'x'));
                         emit(std::string_view(text));
                       })
                       .Collect();
  std::vector<std::string> want;
  for (const int64_t n : Numbers(0, 3000))
    want.push_back(absl::StrCat(n, std::string(n % 40, 'x')));
  EXPECT_TRUE(std::ranges::equal(Value(got), want));
}

TEST_P(EveryShapeTest, MapPartitionsSeesEachPartitionWholeAndMayStopEarly) {
  const auto sums = context()
                        .Range(0, 10'000, 4)
                        .MapPartitions<int64_t>(
                            [](Group<int64_t>& numbers, auto& emit, int64_t most) {
                              int64_t sum = 0;
                              for (const int64_t number : numbers) {
                                if (number >= most) break;
                                sum += number;
                              }
                              emit(sum);
                            },
                            int64_t{5002});
  EXPECT_THAT(sums.Collect(), IsOkAndHolds(ElementsAre(3'123'750, 9'373'750, 10'001, 0)));
}

TEST_P(EveryShapeTest, UnionConcatenates) {
  const auto first = context().Range(3000);
  std::vector<int64_t> want = Numbers(0, 3000);
  want.append_range(Numbers(10, 20));
  want.append_range(Numbers(0, 3000));
  const auto all = first.Union(context().Range(0)).Union(context().Range(10, 20)).Union(first);
  EXPECT_SAME(Value(all.Collect()), want);
}

TEST_P(EveryShapeTest, ASampleIsARepeatableSubsetOfAboutTheRightSize) {
  const auto numbers = context().Range(100'000);
  const std::vector<int64_t> sample = Value(numbers.Sample(0.1, 5).Collect());
  EXPECT_NEAR(sample.size(), 10'000, 400);
  EXPECT_TRUE(std::ranges::includes(Numbers(0, 100'000), sample));
  EXPECT_SAME(Value(numbers.Sample(0.1, 5).Collect()), sample);
  EXPECT_FALSE(Value(numbers.Sample(0.1, 6).Collect()) == sample);
  EXPECT_THAT(numbers.Sample(0).Count(), IsOkAndHolds(0));
  EXPECT_THAT(numbers.Sample(1).Count(), IsOkAndHolds(100'000));
}

TEST_P(EveryShapeTest, RepartitionSpreadsRecordsEvenly) {
  const auto numbers = context().Range(0, 70'000, 2).Repartition(7);
  EXPECT_SAME(Sorted(Value(numbers.Collect())), Numbers(0, 70'000));
  const auto sizes = numbers.MapPartitions<int64_t>(
      [](Group<int64_t>& records, auto& emit) { emit(std::ranges::distance(records)); });
  EXPECT_THAT(sizes.Collect(), IsOkAndHolds(std::vector<int64_t>(7, 10'000)));
}

TEST_P(EveryShapeTest, ActionsAgreeWithTheirModels) {
  std::vector<Sale> sales = RandomSales(20'000, 4);
  const auto dataset = context().Parallelize(sales);
  const auto first = [&](size_t count) {
    return std::vector(sales.begin(), sales.begin() + count);
  };
  EXPECT_THAT(dataset.Count(), IsOkAndHolds(20'000));
  for (const size_t count : {0, 1, 5000}) EXPECT_SAME(Value(dataset.Take(count)), first(count));
  EXPECT_SAME(Value(dataset.Take(30'000)), sales);

  // Concatenation shows any change of order.
  std::string stores;
  for (const Sale& sale : sales) stores += sale.store;
  const auto append = [](std::string& all, const std::string& store) { all += store; };
  EXPECT_SAME(Value(dataset.Map(fn<&Sale::store>).Reduce(append)), stores);

  std::ranges::stable_sort(sales, std::greater<>(), &Sale::cents);
  for (const size_t count : {0, 50, 20'000}) {
    EXPECT_SAME(Value(dataset.Top(count, fn<&Sale::cents>)), first(count));
  }
  EXPECT_THAT(context().Range(5).Top(9), IsOkAndHolds(ElementsAre(4, 3, 2, 1, 0)));
}

Dataset<int64_t> Counted(const Dataset<int64_t>& numbers, const Counter& calls) {
  return numbers.Map(
      [](int64_t number, Counter& counter) {
        counter.Add();
        return number;
      },
      calls);
}

TEST_P(EveryShapeTest, OutputsOfOneJobShareTheirWork) {
  const Counter calls = context().Counter("calls");
  const auto numbers = Counted(context().Range(5000), calls);
  int64_t count = 0;
  std::vector<int64_t> all;
  ASSERT_THAT(context().Run({numbers.CountTo(&count), numbers.CollectTo(&all)}), IsOk());
  EXPECT_EQ(count, 5000);
  EXPECT_SAME(all, Numbers(0, 5000));
  EXPECT_EQ(calls.value(), 5000);
}

TEST_P(EveryShapeTest, ACacheIsComputedOnceUntilItIsDropped) {
  const Counter calls = context().Counter("calls");
  const auto numbers = Counted(context().Range(5000), calls).Cache();
  for (int scan = 0; scan < 3; ++scan) EXPECT_SAME(Value(numbers.Collect()), Numbers(0, 5000));
  EXPECT_EQ(calls.value(), 5000);
  numbers.Uncache();
  EXPECT_THAT(numbers.Count(), IsOkAndHolds(5000));
  EXPECT_EQ(calls.value(), 10'000);
}

TEST_P(EveryShapeTest, ARecordLargerThanAGrpcMessageTravelsEveryPath) {
  std::string large(6 << 20, '\0');
  std::ranges::generate(large, std::mt19937(5));
  const auto sizes = context()
                         .Parallelize(std::vector<std::string>{large, "", large})
                         .Repartition(3)
                         .Cache()
                         .Filter(std::equal_to<>(), context().Broadcast(large));
  EXPECT_SAME(Value(sizes.Collect()), std::vector(2, large));
}

TEST_P(EveryShapeTest, ActionsTakeAnEmptyDataset) {
  const auto append = [](std::string& all, const std::string& more) { all += more; };
  Put("empty.txt", "");
  for (const auto& empty : {context().Parallelize(std::vector<std::string>{}),
                            context().Parallelize(std::vector<std::string>{}, 5)}) {
    EXPECT_THAT(empty.Count(), IsOkAndHolds(0));
    EXPECT_THAT(empty.Cache().Collect(), IsOkAndHolds(IsEmpty()));
    EXPECT_THAT(empty.Repartition(3).Take(2), IsOkAndHolds(IsEmpty()));
    EXPECT_THAT(empty.Reduce(append), FailsWith("the dataset is empty"));
    EXPECT_THAT(empty.WriteLines(Path("out")), IsOk());
    EXPECT_THAT(context().ReadLines(Path("out")).Count(), IsOkAndHolds(0));
  }
  EXPECT_THAT(context().ReadLines(Path("empty.txt")).Count(), IsOkAndHolds(0));
  EXPECT_THAT(context().Range(5, -5).Top(1), IsOkAndHolds(IsEmpty()));
}

TEST_F(JobTest, ArgumentsOutOfRangeNameTheirOperator) {
  const auto numbers = context().Range(10);
  EXPECT_THAT(numbers.Sample(1.5).Count(), FailsWith("Sample at narrow_test.cc:"));
  EXPECT_THAT(numbers.Repartition(0).Count(), FailsWith("give 1 to 100000"));
  EXPECT_THAT(numbers.Take(-1), FailsWith("cannot take -1"));
  EXPECT_THAT(numbers.Top(-1), FailsWith("cannot take -1"));
  EXPECT_THAT(numbers.Count(), IsOkAndHolds(10));
}

TEST_F(JobTest, AResultOverTheLimitIsRefusedAndTheNextJobRuns) {
  options().max_result_size = 1 << 20;
  // These pack into few bytes, and a single task stays below the limit.
  EXPECT_THAT(context().Range(200'000).Collect(), FailsWith("--max-result-size, 1 MiB"));
  EXPECT_THAT(context().Range(int64_t{1} << 34).Collect(), FailsWith("--max-result-size"));
  EXPECT_THAT(context().Range(1'000'000).Repartition(5000).Count(), IsOkAndHolds(1'000'000));
}

TEST_F(JobTest, TakeComputesLittleOfALargeDataset) {
  const Counter calls = context().Counter("calls");
  EXPECT_THAT(Counted(context().Range(int64_t{1} << 34), calls).Take(3),
              IsOkAndHolds(ElementsAre(0, 1, 2)));
  EXPECT_LE(calls.value(), 10'000);
}

}  // namespace
}  // namespace weir
