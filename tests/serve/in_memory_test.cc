// Jobs of records in memory. test_queries.py covers those of tables.

#include <weir/weir.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace weir {
namespace {

using Pair = std::pair<int64_t, int64_t>;
using testing::ElementsAreArray;
using testing::HasSubstr;
using testing::UnorderedElementsAreArray;

// Its scratch folder cannot be made.
std::unique_ptr<Context> InMemory(int64_t memory) {
  return Context::Create(
             {.slots = 2, .memory = memory, .scratch = "/dev/null/x", .in_memory = true})
      .value();
}

TEST(InMemoryTest, KeyedOperatorsAgreeWithAMapWithAndWithoutAShuffle) {
  const auto context = InMemory(int64_t{256} << 20);
  for (const auto& [rows, partitions] :
       {Pair(0, 1), Pair(500, 1), Pair(500, 3), Pair(200'000, 1)}) {
    std::vector<Pair> pairs;
    std::map<int64_t, int64_t> sums;
    for (int64_t row = 0; row < rows; ++row) {
      sums[pairs.emplace_back(row * 7 % 101, row % 5).first] += row % 5;
    }
    const auto given = context->Parallelize(pairs, partitions);
    const auto summed = given.ReduceByKey(std::plus<>());
    EXPECT_THAT(summed.Collect().value(),
                UnorderedElementsAreArray(std::vector<Pair>(sums.begin(), sums.end())));
    EXPECT_EQ(given.Join(summed.Cache()).Count().value(), rows);
    EXPECT_EQ(given.Distinct().Count().value(), std::min<int64_t>(rows, 505));
    EXPECT_EQ(given.Repartition(4).Count().value(), rows);
    std::ranges::stable_sort(pairs, {}, &Pair::first);
    EXPECT_THAT(given.SortBy(fn<&Pair::first>).Collect().value(), ElementsAreArray(pairs));
  }
}

TEST(InMemoryTest, ACacheThatOutgrowsTheBudgetFailsAndFreesItsMemory) {
  const auto context = InMemory(int64_t{16} << 20);
  const auto scrambled = [&](int64_t rows) {
    return context->Range(rows).Map([](int64_t row) { return row * uint64_t{0x9e3779b97f4a7c15}; });
  };
  EXPECT_THAT(scrambled(10'000'000).Cache().Count().status().message(),
              HasSubstr("raise --memory"));
  EXPECT_EQ(scrambled(100'000).Cache().Count().value(), 100'000);
}

}  // namespace
}  // namespace weir
