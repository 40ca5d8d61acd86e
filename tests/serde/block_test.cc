// The bytes of blocks: what they are, and what happens when they are wrong.

#include <sstream>

#include "absl/strings/escaping.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "serde/json.h"
#include "tests/serde/blocks.h"
#include "tests/serde/forged_block.h"
#include "tests/serde/random_values.h"
#include "tests/serde/records.h"

namespace weir::serde::test {
namespace {

using enum absl::StatusCode;

struct Point {
  int32_t x;
  std::string tag;
};
WEIR_REGISTER_AS("Point", Point);

std::string Unhex(std::string_view hex) {
  std::string bytes;
  EXPECT_TRUE(absl::HexStringToBytes(absl::StrReplaceAll(hex, {{" ", ""}}), &bytes));
  return bytes;
}

void ExpectBytes(std::string_view bytes, std::string_view hex) {
  EXPECT_EQ(absl::BytesToHexString(bytes), absl::BytesToHexString(Unhex(hex)));
}

absl::Status Print(std::string_view bytes) {
  WEIR_ASSIGN_OR_RETURN(const Block block, ConsumeBlock(bytes));
  std::ostringstream out;
  const absl::Status status = WriteJsonLines(block, out);
  EXPECT_TRUE(status.ok() || out.view().empty());
  return status;
}

TEST(BlockTest, RegisteredBytesAreStable) {
  ExpectBytes(Encode<Point>({{-1, "ab"}, {300, "c"}}),
              "28000000 02000000 01 01 74a0cfc9 a7f99be7df58252f"
              "02 d3fd03 697f 9680 01 00 02 01 616263 000000");
}

TEST(BlockTest, ReflectiveBytesAreStable) {
  ExpectBytes(Encode<Point>({{-1, "ab"}, {300, "c"}}, kReflective),
              "30000000 02000000 01 02 10000000 0f 05506f696e74 02 0178 04 03746167 0c"
              "02 d3fd03 697f 9680 01 00 02 01 616263 000000");
}

TEST(BlockTest, TheBytesOfContainersAreStable) {
  using Record =
      std::tuple<std::optional<bool>, std::map<uint8_t, float>,
                 std::variant<std::monostate, std::array<int16_t, 2>>, std::vector<char>>;
  ExpectBytes(
      Encode<Record>({{true, {{7, 1.0F}}, std::array<int16_t, 2>{1, 2}, {'z'}}, {}}, kReflective),
      "40000000 02000000 01 02 11000000 1004 1401 13 1002060a 1502 1000 110203 0d"
      "01000100 0002"           // The optional's lengths, and its one bool.
      "01000100 000e 0000803f"  // The map's lengths, keys and values.
      "01000100 00 01000102"    // The variant's indexes, and each alternative.
      "01000100 7a 000000");
}

TEST(BlockTest, EveryCutIsAnError) {
  const std::string bytes = Encode(RandomValues(5).Many<Everything>(2), kReflective);
  for (size_t size = 0; size < bytes.size(); ++size) {
    std::vector<char> cut(bytes.begin(), bytes.begin() + size);  // Exact, for the sanitizer.
    ASSERT_THAT(Decode<Everything>({cut.data(), size}), Fails(kDataLoss, "cut short"));
    if (size == 0 || size % 8 != 0) continue;
    const auto claimed = static_cast<uint32_t>(size);
    std::memcpy(cut.data(), &claimed, 4);
    ASSERT_THAT(Decode<Everything>({cut.data(), size}), Fails(kDataLoss, ""));
    ASSERT_THAT(Print({cut.data(), size}), Fails(kDataLoss, ""));
  }
}

TEST(BlockTest, ImpossibleCountsAreRefusedBeforeAnyAllocation) {
  const auto list = ReflectiveBlock(1, Unhex("12 05"), Unhex("00 feffffff07"));
  EXPECT_THAT(Decode<std::vector<int64_t>>(list), Fails(kDataLoss, "more elements"));
  EXPECT_THAT(Print(list), Fails(kDataLoss, "more elements"));
  EXPECT_THAT(Decode<int64_t>(ReflectiveBlock(1 << 30, Unhex("05"), Unhex("0000"))),
              Fails(kDataLoss, "header"));
  const auto large = ReflectiveBlock(1, Unhex("12 11 808040 05"), Unhex("00 d00f 0000000000"));
  EXPECT_THAT((Decode<std::vector<std::array<int64_t, 1 << 20>>>(large)),
              Fails(kDataLoss, "2 GiB"));
}

TEST(BlockTest, ImpossibleValuesAreRefused) {
  EXPECT_THAT(Decode<std::tuple<bool>>(ReflectiveBlock(1, Unhex("100101"), Unhex("0004"))),
              Fails(kDataLoss, "bool"));
  EXPECT_THAT(Decode<std::variant<bool>>(ReflectiveBlock(1, Unhex("150101"), Unhex("0002"))),
              Fails(kDataLoss, "out of range"));
  EXPECT_THAT(Decode<std::string>(ReflectiveBlock(1, Unhex("0c"), Unhex("0001"))),
              Fails(kDataLoss, "cut short"));
  EXPECT_THAT(
      Decode<std::tuple<bool>>(ReflectiveBlock(1, Unhex("100101"), Unhex("0000 0000000000000000"))),
      Fails(kDataLoss, "bytes follow"));
}

TEST(BlockTest, EndlessNestingIsRefused) {
  const std::string one_link = EncodeValue(Link(), kReflective);
  std::string_view rest = one_link;
  std::string chain;
  for (int i = 0; i < 100'000; ++i) chain += Unhex("0000 0002");
  const std::string deep = ReflectiveBlock(1, ConsumeBlock(rest)->description, chain);
  EXPECT_THAT(Decode<Link>(deep), Fails(kDataLoss, "too deep"));
  EXPECT_THAT(Print(deep), Fails(kDataLoss, "too deep"));
  EXPECT_THAT(Print(ReflectiveBlock(1, std::string(100'000, '\x12'), "x")),
              Fails(kDataLoss, "too deep"));
  const std::string struct_inside_itself = Unhex("0f 00 01 00 0000");
  EXPECT_THAT(Print(ReflectiveBlock(1, struct_inside_itself, "x")), Fails(kDataLoss, "too deep"));
}

TEST(BlockTest, OtherVersionsAndWrongRowCountsAreNamed) {
  std::string bytes = Encode<int>({1, 2});
  int value = 0;
  EXPECT_THAT(DecodeValue(bytes, value), Fails(kInvalidArgument, "holds 2 records"));
  EXPECT_THAT(Print(bytes), Fails(kFailedPrecondition, "without its C++ type"));
  bytes[8] = 9;
  EXPECT_THAT(Decode<int>(bytes), Fails(kDataLoss, "format version 9"));
}

}  // namespace
}  // namespace weir::serde::test
