// The operators that shuffle, each against a plain model: on ordinary keys, and on keys that crowd
// one partition, so that it spills.

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <ranges>
#include <set>

#include "engine/keyed/hashed_keys.h"
#include "serde/key.h"
#include "tests/engine/dataset/job_test.h"
#include "tests/engine/dataset/sales.h"

namespace weir {
namespace {

using Sales = std::vector<Sale>;

// Sales of about 200 bytes, whose users all hash to one partition.
Sales CrowdedSales(size_t count, uint64_t seed, size_t user_count) {
  static std::vector<int64_t> users;
  for (int64_t user = users.empty() ? 0 : users.back() + 1; users.size() < user_count; ++user) {
    const KeyDigest digest = {serde::KeyWord(user), KeyDigest::kWord};
    if (PartitionOf(digest.Hash(), 256) == 0) users.push_back(user);
  }
  Sales sales = RandomSales(count, seed, static_cast<int64_t>(user_count));
  for (Sale& sale : sales) {
    sale.user = users[sale.user + user_count / 2];
    sale.store.append(150, '.');
  }
  return sales;
}

std::map<int64_t, Sales> ByUser(const Sales& sales) {
  std::map<int64_t, Sales> groups;
  for (const Sale& sale : sales) groups[sale.user].push_back(sale);
  return groups;
}

Dataset<UserSale> Keyed(Context& context, const Sales& sales) {
  return context.Parallelize(sales).KeyBy(fn<&Sale::user>);
}

// Associative but not commutative, so it shows the order of the values.
void Extend(Sale& total, const Sale& sale) {
  total.cents += sale.cents;
  total.store = sale.store;
}

void CheckAggregates(Context& context, const Sales& sales) {
  std::vector<UserSale> reduced;
  std::vector<std::pair<int64_t, std::vector<int32_t>>> listed;
  for (const auto& [user, group] : ByUser(sales)) {
    reduced.emplace_back(user, Sale{user, 0, ""});
    listed.emplace_back(user, std::vector<int32_t>());
    for (const Sale& sale : group) {
      Extend(reduced.back().second, sale);
      listed.back().second.push_back(sale.cents);
    }
  }
  const auto keyed = Keyed(context, sales);
  EXPECT_SAME(Sorted(Value(keyed.ReduceByKey(fn<Extend>).Collect())), reduced);
  const auto lists = keyed.AggregateByKey(
      std::vector<int32_t>(), [](auto& list, const Sale& sale) { list.push_back(sale.cents); },
      [](auto& list, const auto& more) { list.append_range(more); });
  EXPECT_SAME(Sorted(Value(lists.Collect())), listed);
}

TEST_P(EveryShapeTest, AggregatesFoldEachKeysValuesInOrder) {
  CheckAggregates(context(), RandomSales(30'000, 1));
  CheckAggregates(context(), {});
  EXPECT_EQ(BytesSpilled(), 0);
  CheckAggregates(context(), CrowdedSales(60'000, 2, 40'000));
  EXPECT_GT(BytesSpilled(), 0);
}

TEST_F(JobTest, ALargeZeroCountsTowardMemory) {
  options().memory = int64_t{16} << 20;
  using Bins = std::vector<int32_t>;
  const auto histograms =
      Keyed(context(), CrowdedSales(8000, 17, 4000))
          .AggregateByKey(
              Bins(4000), [](Bins& bins, const Sale& sale) { ++bins[sale.cents]; },
              [](Bins& bins, const Bins& more) {
                for (size_t i = 0; i < bins.size(); ++i) bins[i] += more[i];
              });
  const auto sizes = histograms.Map(
      [](const auto& user) { return std::reduce(user.second.begin(), user.second.end()); });
  EXPECT_EQ(Value(sizes.Reduce(std::plus<>())), 8000);
  EXPECT_GT(BytesSpilled(), 0);
}

TEST_F(JobTest, TotalsMayViewTheirValues) {
  using Views = std::vector<std::string_view>;
  using Line = std::pair<int64_t, std::string_view>;
  const auto lines = context().Range(300'000).FlatMap<Line>([](int64_t row, auto& emit) {
    const std::string text = absl::StrCat(1'000'000 + row, std::string(40, 'x'));
    emit(row % 2, text);
  });
  const auto later = [](std::string_view a, std::string_view b) { return std::max(a, b); };
  const std::string tail(40, 'x');
  EXPECT_SAME(Sorted(Value(lines.ReduceByKey(later).Collect())),
              (std::vector<Line>{{0, "1299998" + tail}, {1, "1299999" + tail}}));
  EXPECT_EQ(Value(lines.Map(fn<&Line::second>).Reduce(later)), "1299999" + tail);

  const auto gathered = Value(lines
                                  .AggregateByKey(
                                      Views(), [](Views& all, auto line) { all.push_back(line); },
                                      [](Views& all, const Views& more) { all.append_range(more); })
                                  .Collect());
  ASSERT_EQ(gathered.size(), 2);
  for (const auto& [parity, views] : gathered) {
    ASSERT_EQ(views.size(), 150'000);
    for (int64_t i = 0; i < 150'000; ++i) {
      ASSERT_EQ(views[i], absl::StrCat(1'000'000 + 2 * i + parity, tail));
    }
  }
}

TEST_P(EveryShapeTest, DistinctKeepsOneOfEach) {
  Sales sales = RandomSales(20'000, 3, 20);
  for (Sale& sale : sales) sale.cents %= 2;
  const std::set<Sale> want(sales.begin(), sales.end());
  EXPECT_TRUE(
      std::ranges::equal(Sorted(Value(context().Parallelize(sales).Distinct().Collect())), want));
}

uint64_t Digest(auto&& sales) {
  uint64_t digest = 0;
  for (const Sale& sale : sales) digest = digest * 31 + sale.cents + sale.store.size();
  return digest;
}

void CheckStreamedGroups(Context& context, const Sales& left, const Sales& right) {
  std::map<int64_t, uint64_t> alone;
  for (const auto& [user, group] : ByUser(left)) alone[user] = Digest(group);
  std::map<int64_t, uint64_t> together = alone;
  for (const auto& [user, group] : ByUser(right)) together[user] += 3 * Digest(group);
  using Digests = std::vector<std::pair<int64_t, uint64_t>>;

  const auto grouped =
      Keyed(context, left).GroupByKey([](int64_t, Group<Sale>& sales) { return Digest(sales); });
  EXPECT_SAME(Sorted(Value(grouped.Collect())), Digests(alone.begin(), alone.end()));
  const auto cogrouped =
      Keyed(context, left).CoGroup(Keyed(context, right), [](int64_t, auto& first, auto& second) {
        return 3 * Digest(second) + Digest(first);
      });
  EXPECT_SAME(Sorted(Value(cogrouped.Collect())), Digests(together.begin(), together.end()));
}

TEST_P(EveryShapeTest, GroupsStreamTheirValuesInOrderEvenBeyondMemory) {
  CheckStreamedGroups(context(), RandomSales(20'000, 4), RandomSales(3000, 5, 4000));
  CheckStreamedGroups(context(), {}, RandomSales(10, 5));
  EXPECT_EQ(BytesSpilled(), 0);
  CheckStreamedGroups(context(), CrowdedSales(60'000, 6, 5000), CrowdedSales(40'000, 7, 9000));
  EXPECT_GT(BytesSpilled(), 0);
}

TEST_P(EveryShapeTest, GroupsGatherIntoVectors) {
  const Sales left = RandomSales(20'000, 8);
  const Sales right = RandomSales(3000, 9, 4000);
  std::map<int64_t, std::pair<Sales, Sales>> both;
  for (const Sale& sale : left) both[sale.user].first.push_back(sale);
  for (const Sale& sale : right) both[sale.user].second.push_back(sale);
  const auto as_map = [](const auto& pairs) {
    std::map map(pairs.begin(), pairs.end());
    EXPECT_EQ(map.size(), pairs.size());
    return map;
  };
  const auto keyed = Keyed(context(), left);
  EXPECT_SAME(as_map(Value(keyed.GroupByKey().Collect())), ByUser(left));
  EXPECT_SAME(as_map(Value(keyed.CoGroup(Keyed(context(), right)).Collect())), both);
}

// Each side's cents, or -1 if it has no match.
using Match = std::array<int64_t, 3>;

Match ToMatch(int64_t user, const std::optional<Sale>& left, const std::optional<Sale>& right) {
  EXPECT_TRUE((!left || left->user == user) && (!right || right->user == user));
  const auto number = [](const Sale& sale) { return sale.cents + std::ssize(sale.store); };
  return {user, left.transform(number).value_or(-1), right.transform(number).value_or(-1)};
}

void CheckJoins(Context& context, const Sales& left, const Sales& right) {
  std::vector<Match> want;
  std::map<int64_t, Sales> lefts = ByUser(left);
  std::map<int64_t, Sales> rights = ByUser(right);
  for (const Sale& sale : left) {
    for (const Sale& other : rights[sale.user]) want.push_back(ToMatch(sale.user, sale, other));
  }
  const auto check = [&](const auto& joined) {
    const auto matches = joined.Map(
        [](const auto& row) { return ToMatch(row.first, row.second.first, row.second.second); });
    EXPECT_SAME(Sorted(Value(matches.Collect())), Sorted(want));
  };
  const auto first = Keyed(context, left);
  const auto second = Keyed(context, right);
  check(first.Join(second));
  for (const Sale& sale : left) {
    if (rights[sale.user].empty()) want.push_back(ToMatch(sale.user, sale, std::nullopt));
  }
  check(first.LeftJoin(second));
  for (const Sale& sale : right) {
    if (lefts[sale.user].empty()) want.push_back(ToMatch(sale.user, std::nullopt, sale));
  }
  check(first.FullJoin(second));
}

// Leaves a few sales of the commonest user, so that a join's result stays small.
Sales WithoutSkew(Sales sales) {
  std::map<int64_t, int> seen;
  std::erase_if(sales, [&](const Sale& sale) { return ++seen[sale.user] > 3; });
  return sales;
}

TEST_P(EveryShapeTest, JoinsAgreeWithNestedLoops) {
  const Sales large = RandomSales(10'000, 10);
  const Sales similar = WithoutSkew(RandomSales(10'000, 11, 6000));
  const Sales small = WithoutSkew(RandomSales(50, 12, 3000));
  CheckJoins(context(), large, similar);
  CheckJoins(context(), large, small);
  CheckJoins(context(), small, large);
  CheckJoins(context(), small, {});
  CheckJoins(context(), {}, small);
  EXPECT_EQ(BytesSpilled(), 0);
}

TEST_P(EveryShapeTest, JoinsSpill) {
  CheckJoins(context(), CrowdedSales(30'000, 13, 20'000),
             WithoutSkew(CrowdedSales(30'000, 14, 30'000)));
  EXPECT_GT(BytesSpilled(), 0);
}

TEST_F(JobTest, OneKeyMayBeLargerThanMemoryOnBothSidesOfAJoin) {
  options().memory = int64_t{16} << 20;
  const auto wide = [](int64_t row) {
    return UserSale(1, {1, static_cast<int32_t>(row), std::string(40'000, 'x')});
  };
  const auto products =
      context().Range(500).Map(wide).Join(context().Range(450).Map(wide)).Map([](const auto& row) {
        return int64_t{row.second.first.cents} * row.second.second.cents;
      });
  EXPECT_EQ(Value(products.Reduce(std::plus<>())), int64_t{499 * 250} * (449 * 225));
  EXPECT_GT(BytesSpilled(), 0);
}

TEST_F(JobTest, AGroupTooLargeForAVectorSaysWhatToWrite) {
  options().memory = int64_t{16} << 20;
  const auto groups = Keyed(context(), Sales(50'000, {1, 1, std::string(200, 'x')})).GroupByKey();
  EXPECT_THAT(groups.Count(), FailsWith("pass a function"));
}

void CheckSortByStore(Context& context, Sales sales) {
  const auto sorted = context.Parallelize(sales).SortBy(fn<&Sale::store>);
  std::ranges::stable_sort(sales, {}, &Sale::store);
  EXPECT_SAME(Value(sorted.Collect()), sales);
}

TEST_P(EveryShapeTest, SortIsStable) {
  Sales sales = RandomSales(30'000, 15);
  CheckSortByStore(context(), sales);
  CheckSortByStore(context(), {});
  const auto sorted = context().Parallelize(sales).SortBy(
      [](const Sale& sale) { return std::pair(Descending{sale.cents % 10}, sale.user); });
  std::ranges::stable_sort(
      sales, {}, [](const Sale& sale) { return std::pair(-(sale.cents % 10), sale.user); });
  EXPECT_SAME(Value(sorted.Collect()), sales);
}

TEST_P(EveryShapeTest, SortMergesRunsThatSpill) {
  // Splitters are cut short of where these keys differ, so one range gets them all.
  Sales sales = RandomSales(40'000, 16);
  for (Sale& sale : sales) sale.store.insert(0, 600, 'x');
  const auto sorted = context().Parallelize(sales, 1).SortBy(fn<&Sale::store>);
  std::ranges::stable_sort(sales, {}, &Sale::store);
  EXPECT_SAME(Value(sorted.Collect()), sales);
  EXPECT_GT(BytesSpilled(), 0);
}

TEST_F(JobTest, ASortCountsKeysThatGrowLate) {
  options().memory = int64_t{16} << 20;
  const auto key = [](int64_t row) { return std::string(row < 2000 ? 0 : 2000, 'k'); };
  const auto sorted = context().Range(0, 20'000, 1).SortBy(key);
  EXPECT_TRUE(std::ranges::equal(Value(sorted.Collect()), std::views::iota(0, 20'000)));
  EXPECT_GT(BytesSpilled(), 0);
}

}  // namespace
}  // namespace weir
