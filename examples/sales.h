#pragma once

// Made-up sales and users, each a function of its row number.

#include <weir/weir.h>

#include <cstdint>
#include <string>

#include "examples/made_up.h"

struct Sale {
  int64_t user;
  int32_t item;
  int64_t cents;
  std::string store;
};
WEIR_REGISTER(Sale);

struct User {
  int64_t user;
  std::string name;
  int32_t region;
};
WEIR_REGISTER(User);

inline constexpr int64_t kSalesPerUser = 10;

inline Sale MakeSale(int64_t row, int64_t users) {
  const uint64_t first = Mix(row);
  const uint64_t second = Mix(first);
  return {.user = static_cast<int64_t>(first % users),
          .item = static_cast<int32_t>(second % 100'000),
          .cents = static_cast<int64_t>((second >> 20) % 10'000),
          .store = absl::StrCat("store-", (second >> 40) % 1000)};
}

inline User MakeUser(int64_t row) {
  return {row, absl::StrCat("user-", row), static_cast<int32_t>(Mix(row) % 50)};
}

inline weir::Dataset<Sale> MakeSales(weir::Context& context, int64_t rows) {
  return context.Range(rows).Map(weir::fn<MakeSale>, rows / kSalesPerUser);
}
