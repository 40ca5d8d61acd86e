// Each kind of key, through hashing and through sorting.

#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <map>
#include <tuple>

#include "tests/engine/dataset/job_test.h"
#include "tests/engine/dataset/sales.h"

namespace weir {
namespace {

template <typename K>
std::vector<std::pair<K, int>> CountInOrder(Context& context, const std::vector<K>& keys) {
  return Value(context.Parallelize(keys)
                   .Map([](const K& key) { return std::pair(key, 1); })
                   .ReduceByKey(std::plus<>())
                   .SortBy([](const auto& count) { return count.first; })
                   .Collect());
}

template <typename K>
void CheckKeys(Context& context, const std::vector<K>& keys) {
  std::map<K, int> counts;
  for (const K& key : keys) ++counts[key];
  EXPECT_SAME(CountInOrder(context, keys),
              (std::vector<std::pair<K, int>>(counts.begin(), counts.end())));
}

TEST_P(EveryShapeTest, KeysMayBeStringsTuplesAndStructs) {
  std::mt19937 random(1);
  std::vector<std::string> strings;
  std::vector<std::tuple<int8_t, std::string, uint64_t>> tuples;
  for (int i = 0; i < 20'000; ++i) {
    // Zeros, high bytes, and lengths on both sides of those that hash inline.
    std::string text(random() % 20, '\0');
    for (int edits = 0; edits < 2 && !text.empty(); ++edits) {
      text[random() % text.size()] = "\0\1\xff"[random() % 3];
    }
    strings.push_back(text);
    tuples.emplace_back(random() % 3 - 1, text.substr(0, 3), random() % 3 - 1);
  }
  CheckKeys(context(), strings);
  CheckKeys(context(), tuples);
  CheckKeys(context(), RandomSales(10'000, 2, 5));
}

TEST_P(EveryShapeTest, ZerosAreOneKeyAndNansAnother) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const double other_nan = std::bit_cast<double>(std::bit_cast<uint64_t>(nan) + 1);
  const std::vector<double> keys = {nan, 0.0, -nan, -0.0, INFINITY, -1.5, other_nan};
  const auto check = [](const auto& counts, auto number_in) {
    std::string text;
    for (const auto& [key, count] : counts) {
      absl::StrAppend(&text, std::abs(number_in(key)), "x", count, " ");
    }
    EXPECT_EQ(text, "1.5x1 0x2 infx1 nanx3 ");
  };
  check(CountInOrder(context(), keys), std::identity());

  std::vector<std::pair<std::string, double>> nested;
  for (const double key : keys) nested.emplace_back("k", key);
  check(CountInOrder(context(), nested), [](const auto& key) { return key.second; });

  const auto keyed = context().Parallelize(keys).Map([](double key) { return std::pair(key, 1); });
  EXPECT_EQ(Value(keyed.Join(keyed).Count()), 1 + 2 * 2 + 1 + 3 * 3);
}

}  // namespace
}  // namespace weir
