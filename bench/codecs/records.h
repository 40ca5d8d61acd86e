#pragma once

// The four kinds of record that the codecs are timed on, each a function of its row number.

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "serde/codec.h"

namespace weir::bench {

struct Sale {
  int64_t user;
  int32_t item;
  int64_t cents;
  std::string store;

  bool operator==(const Sale&) const = default;
};
WEIR_REGISTER(Sale);

struct Nested {
  int64_t id;
  std::string name;
  std::vector<Sale> sales;
  std::vector<double> scores;

  bool operator==(const Nested&) const = default;
};
WEIR_REGISTER(Nested);

struct Strings {
  int64_t id;
  std::string title;
  std::string url;
  std::vector<std::string> tags;

  bool operator==(const Strings&) const = default;
};
WEIR_REGISTER(Strings);

struct Maps {
  int64_t id;
  std::map<std::string, int64_t> counts;

  bool operator==(const Maps&) const = default;
};
WEIR_REGISTER(Maps);

// SplitMix64.
inline uint64_t Mix(uint64_t x) {
  uint64_t z = x + 0x9E3779B97F4A7C15;
  z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9;
  z = (z ^ (z >> 27)) * 0x94D049BB133111EB;
  return z ^ (z >> 31);
}

inline std::string Letters(uint64_t seed, size_t count) {
  std::string letters;
  while (letters.size() < count) letters.push_back('a' + (seed = Mix(seed)) % 26);
  return letters;
}

inline Sale MakeSale(uint64_t i) {
  const uint64_t h = Mix(i);
  const uint64_t g = Mix(h);
  return {.user = static_cast<int64_t>(h % 2'000'000),
          .item = static_cast<int32_t>(g % 100'000),
          .cents = static_cast<int64_t>((g >> 20) % 10'000),
          .store = absl::StrCat("store-", (g >> 40) % 1000)};
}

inline Nested MakeNested(uint64_t i) {
  Nested nested{.id = static_cast<int64_t>(i), .name = absl::StrCat("user-", i)};
  for (int j = 0; j < 4; ++j) nested.sales.push_back(MakeSale(4 * i + j));
  for (int j = 0; j < 8; ++j) nested.scores.push_back((Mix(8 * i + j) >> 11) * 0x1p-53);
  return nested;
}

inline Strings MakeStrings(uint64_t i) {
  Strings strings{.id = static_cast<int64_t>(i),
                  .title = Letters(i, 20 + Mix(i) % 40),
                  .url = Letters(i + 1, 40 + Mix(i + 1) % 60)};
  for (int j = 0; j < 5; ++j) strings.tags.push_back(absl::StrCat("tag-", Mix(5 * i + j) % 1000));
  return strings;
}

inline Maps MakeMaps(uint64_t i) {
  Maps maps{.id = static_cast<int64_t>(i)};
  for (uint64_t j = 0; j < 8; ++j) {
    const uint64_t h = Mix(8 * i + j);
    maps.counts[absl::StrCat("key-", j * 100 + h % 100)] = static_cast<int64_t>(h % 100'000);
  }
  return maps;
}

}  // namespace weir::bench
