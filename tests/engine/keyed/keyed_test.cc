#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "engine/dataset/key_readers.h"
#include "engine/keyed/hashed_keys.h"
#include "engine/keyed/key_ranges.h"
#include "engine/keyed/key_sort.h"
#include "engine/keyed/key_table.h"
#include "gtest/gtest.h"

namespace weir {
namespace {

using internal::RecordAsKey;
using internal::TypedBatch;

// Few distinct bytes and a shared start make ties at every depth.
std::string RandomKey(std::mt19937_64& random, const std::string& /*kind*/, int spread) {
  std::string key(spread % 3 * 7, 'p');
  for (size_t left = random() % (spread + 1); left > 0; --left) key += "\0\1\xff"[random() % 3];
  return key;
}

uint64_t RandomKey(std::mt19937_64& random, uint64_t /*kind*/, int spread) {
  return (random() >> (63 - spread * 3)) - (random() % 50 == 0 ? 5 : 0);
}

template <typename K>
class KeyedTest : public testing::Test {
 protected:
  const TypedBatch<K>& RandomBatch(size_t size, int spread) {
    batch_.Resize(size);
    for (K& key : batch_.rows()) key = RandomKey(random_, K(), spread);
    reader_.Read(batch_, keys_);
    return batch_;
  }

  std::mt19937_64 random_{1};
  TypedBatch<K> batch_;
  RecordAsKey<K> reader_;
  Keys keys_;
};

using KeyKinds = testing::Types<uint64_t, std::string>;
TYPED_TEST_SUITE(KeyedTest, KeyKinds);

TYPED_TEST(KeyedTest, ATableNumbersKeysInTheOrderOfArrival) {
  KeyTable table;
  HashedKeys hashed;
  std::array<uint32_t, kBatchRows> ids;
  for (int spread = 0; spread <= 21; ++spread) {
    std::map<TypeParam, uint32_t> model;
    for (int round = 0; round < 40; ++round) {
      const auto& batch = this->RandomBatch(this->random_() % (kBatchRows + 1), spread);
      hashed.Read(this->reader_, batch);
      const bool inserts = round % 3 != 0;
      inserts ? table.Insert(hashed, ids.data()) : table.Find(hashed, ids.data());
      for (size_t row = 0; row < batch.size(); ++row) {
        if (inserts) model.try_emplace(batch.rows()[row], model.size());
        const auto found = model.find(batch.rows()[row]);
        ASSERT_EQ(ids[row], found == model.end() ? KeyTable::kMissing : found->second);
      }
      ASSERT_EQ(table.size(), model.size());
    }
    spread % 2 == 0 ? table.Clear() : table.Release();
  }
}

TYPED_TEST(KeyedTest, SortAgreesWithAStableSort) {
  KeySort sort;
  for (int spread = 0; spread <= 21; ++spread) {
    for (const size_t size : {0, 1, 9, 300, 6000}) {
      const auto rows = this->RandomBatch(size, spread).rows();
      std::vector<RowIndex> want(size);
      std::ranges::iota(want, 0);
      std::ranges::stable_sort(want, {}, [&](RowIndex row) -> auto& { return rows[row]; });
      ASSERT_TRUE(std::ranges::equal(sort.Sort(this->keys_), want)) << spread << " " << size;
    }
  }
}

TYPED_TEST(KeyedTest, RangesFollowTheirSplittersAndAreEven) {
  constexpr uint32_t kRanges = 16;
  constexpr uint32_t kInputs = 64;
  for (int spread = 0; spread <= 21; ++spread) {
    KeySampler sampler(2000);
    for (uint32_t input = 0; input < kInputs; ++input) {
      this->RandomBatch(100, spread);
      sampler.Add(this->keys_, input);
    }
    const std::vector<SortPosition> splitters = ChooseSplitters({sampler.sample()}, kRanges);
    const RangePartitioner partitioner(splitters);
    std::array<size_t, kRanges> sizes = {};
    std::array<uint32_t, kBatchRows> ranges;
    for (uint32_t input = 0; input < kInputs; ++input) {
      this->RandomBatch(200, input == 0 ? 21 - spread : spread);
      partitioner.Assign(this->keys_, input, ranges.data());
      for (size_t row = 0; row < 200; ++row) {
        uint64_t scratch = 0;
        const SortPosition position = {std::string(this->keys_.Bytes(row, scratch)), input};
        ASSERT_EQ(ranges[row], std::ranges::upper_bound(splitters, position) - splitters.begin());
        ++sizes[ranges[row]];
      }
    }
    EXPECT_LT(std::ranges::max(sizes), 2 * 200 * kInputs / kRanges) << spread;
  }
}

template <typename K>
uint64_t HashOf(const K& key) {
  TypedBatch<K> batch;
  batch.Resize(1);
  batch.rows()[0] = key;
  RecordAsKey<K> reader;
  HashedKeys hashed;
  hashed.Read(reader, batch);
  return hashed.hashes()[0];
}

TEST(HashTest, IsTheSameInEveryProcess) {
  EXPECT_EQ(HashOf(uint64_t{1}), 8158718887948511457U);
  EXPECT_EQ(HashOf(std::string("whale")), 3014515305377221574U);
  EXPECT_EQ(HashOf(std::string("a key too long to be its own digest")), 10959806468414030028U);
}

}  // namespace
}  // namespace weir
