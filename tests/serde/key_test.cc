#include "serde/key.h"

#include <cmath>
#include <compare>
#include <limits>
#include <unordered_set>

#include "absl/strings/escaping.h"
#include "gtest/gtest.h"
#include "tests/serde/random_values.h"

namespace weir::serde::test {
namespace {

struct Place {
  std::string city;
  int16_t floor;
  auto operator<=>(const Place&) const = default;
};

enum class Level : int8_t {};

static_assert(kIsWordKey<std::pair<int32_t, Descending<float>>> && kIsWordKey<std::tuple<>>);
static_assert(kIsWordKey<std::chrono::seconds> && !kIsWordKey<std::pair<int64_t, bool>>);
static_assert(!kIsWordKey<std::string> && !kIsWordKey<std::optional<int8_t>>);
static_assert(Key<Place> && !Key<std::unordered_set<int>> && !Key<std::pair<int, int*>>);

template <class K>
std::string Bytes(const K& key) {
  ByteBuffer bytes;
  AppendKey(key, bytes);
  return std::string(bytes.view());
}

template <class K>
void ExpectOrderKept() {
  for (uint64_t seed = 0; seed < 60; ++seed) {
    const auto keys = RandomValues(seed).Many<K>(20);
    for (const K& a : keys) {
      for (const K& b : keys) {
        const std::partial_ordering order = a <=> b;
        ASSERT_EQ(Bytes(a) <=> Bytes(b), order) << "seed " << seed;
        ASSERT_EQ(Bytes(std::pair(Descending{b}, 1)) <=> Bytes(std::pair(Descending{a}, 1)), order);
        if constexpr (kIsWordKey<K>) ASSERT_EQ(KeyWord(a) <=> KeyWord(b), order);
      }
    }
  }
}

TEST(KeyTest, WordsOrderAsKeysDo) {
  ExpectOrderKept<int64_t>();
  ExpectOrderKept<uint64_t>();
  ExpectOrderKept<double>();
  ExpectOrderKept<std::tuple<bool, Level, float, uint16_t>>();
  ExpectOrderKept<std::array<int16_t, 3>>();
  ExpectOrderKept<std::chrono::sys_seconds>();
}

TEST(KeyTest, BytesOrderAsKeysDo) {
  ExpectOrderKept<std::string>();
  ExpectOrderKept<Place>();
  ExpectOrderKept<absl::Time>();
  ExpectOrderKept<std::pair<std::vector<std::string>, double>>();
  ExpectOrderKept<std::vector<std::optional<std::variant<int8_t, std::string, std::monostate>>>>();
}

TEST(KeyTest, ZerosAreOneKeyAndNansAreTheLargest) {
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const auto other_nan = std::bit_cast<double>(0xfff0000000000001);
  EXPECT_EQ(KeyWord(0.0), KeyWord(-0.0));
  EXPECT_EQ(KeyWord(nan), KeyWord(other_nan));
  EXPECT_GT(KeyWord(other_nan), KeyWord(HUGE_VAL));
  EXPECT_GT(KeyWord(-std::nanf("")), KeyWord(HUGE_VALF));
  EXPECT_EQ(Bytes(std::vector{-0.0, nan}), Bytes(std::vector{0.0, other_nan}));
}

TEST(KeyTest, AZeroByteIsEscapedWhereverItLies) {
  for (size_t size = 1; size < 20; ++size) {
    for (size_t at = 0; at < size; ++at) {
      std::string text(size, 'x');
      text[at] = 0;
      const std::string key = Bytes(std::tuple(text));
      EXPECT_EQ(key, text.insert(at + 1, "\xff") + std::string(2, 0));
    }
  }
}

TEST(KeyTest, BytesAreStable) {
  EXPECT_EQ(Bytes(std::string_view("a\0b", 3)), std::string("a\0b", 3));
  EXPECT_EQ(absl::BytesToHexString(Bytes(std::tuple(Place{"ab", -2}, 1.0F, std::optional<bool>(),
                                                    std::vector<uint8_t>{7}, Descending{'a'}))),
            "616200007ffebf800000000107001e");
}

}  // namespace
}  // namespace weir::serde::test
