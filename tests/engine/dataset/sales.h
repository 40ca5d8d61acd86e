#pragma once

#include <algorithm>
#include <compare>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "weir/weir.h"

namespace weir {

struct Sale {
  int64_t user;
  int32_t cents;
  std::string store;

  auto operator<=>(const Sale&) const = default;
};
WEIR_REGISTER(Sale);

using UserSale = std::pair<int64_t, Sale>;

// A quarter of them belong to one user. Stores have names of 0 to 40 bytes.
inline std::vector<Sale> RandomSales(size_t count, uint64_t seed, int64_t users = 2000) {
  std::mt19937_64 random(seed);
  std::vector<Sale> sales;
  for (size_t i = 0; i < count; ++i) {
    const auto user = random() % 4 == 0 ? 7 : static_cast<int64_t>(random() % users) - users / 2;
    const uint64_t store = random() % 300;
    sales.push_back({user, static_cast<int32_t>(random() % 1000),
                     std::string(store % 41, static_cast<char>('a' + store / 41))});
  }
  return sales;
}

template <typename T>
std::vector<T> Sorted(std::vector<T> records) {
  std::ranges::sort(records);
  return records;
}

// Unlike EXPECT_EQ, compiles and prints little.
#define EXPECT_SAME(got, want) EXPECT_TRUE((got) == (want))

}  // namespace weir
