// Reading a block as a type other than the one that wrote it.

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/serde/blocks.h"
#include "tests/serde/random_values.h"
#include "tests/serde/records.h"

namespace weir::serde::test {
namespace {

using enum absl::StatusCode;

template <class To, class From>
absl::StatusOr<To> Reread(const From& value, CodecOptions options = kReflective) {
  To out = To();
  WEIR_RETURN_IF_ERROR(DecodeValue(EncodeValue(value, options), out, options));
  return out;
}

struct NewSale {
  std::string store;
  std::optional<double> discount;
  int64_t item;
  std::string currency = "EUR";
  WEIR_DEFAULTS(currency);
};

TEST(EvolutionTest, FieldsAreMatchedByNameAndMissingOnesTakeTheirDefaults) {
  std::vector<NewSale> sales = {{"old", 0.5, 1, "USD"}};
  const std::string bytes = EncodeValue(std::vector<Sale>{{1, -2, 3, "north"}}, kReflective);
  ASSERT_EQ(DecodeValue(bytes, sales), absl::OkStatus());
  EXPECT_EQ(Json(sales), R"([{"store":"north","discount":null,"item":-2,"currency":"EUR"}])");
}

TEST(EvolutionTest, DroppedFieldsOfEveryKindAreSkipped) {
  struct Few {
    Shared shared;
    bool flag;
  };
  const auto records = RandomValues(3).Many<Everything>(300);
  const auto few = Decode<Few>(Encode(records, kReflective)).value();
  for (size_t i = 0; i < records.size(); ++i) {
    ASSERT_EQ(few[i].shared, records[i].shared);
    ASSERT_EQ(few[i].flag, records[i].flag);
  }
}

TEST(EvolutionTest, RecursiveTypesEvolve) {
  struct NewTree {
    std::vector<NewTree> children;
    int64_t value;
  };
  EXPECT_EQ(Json(Reread<NewTree>(Tree{1, {{2, {}}}}).value()),
            R"({"children":[{"children":[],"value":2}],"value":1})");
}

TEST(EvolutionTest, AMissingFieldWithNoDefaultIsAnError) {
  EXPECT_THAT(Reread<Sale>(NewSale()), Fails(kFailedPrecondition, "Sale::user was not written"));
  EXPECT_THAT(Reread<Sale>(NewSale()), Fails(kFailedPrecondition, "WEIR_DEFAULTS(user)"));
}

TEST(EvolutionTest, OnlyChangesThatLoseNothingAreAccepted) {
  EXPECT_EQ(Reread<int64_t>(~uint32_t{0}).value(), 0xffffffff);
  EXPECT_EQ((Reread<std::variant<int, bool>>(std::variant<int>(4)).value().index()), 0);
  EXPECT_THAT(Reread<int32_t>(int64_t{1}),
              Fails(kFailedPrecondition, "written as int64 and is read as int32"));
  EXPECT_THAT(Reread<uint64_t>(int8_t{1}), Fails(kFailedPrecondition, "int8"));
  EXPECT_THAT(Reread<std::chrono::seconds>(std::chrono::milliseconds(1)),
              Fails(kFailedPrecondition, "duration of 1/1000 s"));
  EXPECT_THAT((Reread<std::array<int, 2>>(std::array<int, 3>())),
              Fails(kFailedPrecondition, "array of 3"));
  EXPECT_THAT(Reread<std::variant<int>>(std::variant<int, bool>()),
              Fails(kFailedPrecondition, "variant of 2"));
  EXPECT_THAT(Reread<std::multiset<int>>(std::vector{1, 1}).value(), testing::ElementsAre(1, 1));
  EXPECT_THAT(Reread<std::set<int>>(std::vector{1, 1}), Fails(kDataLoss, "a key twice"));
}

TEST(EvolutionTest, TheRegisteredCodecRefusesAnotherTypeAndNamesBoth) {
  EXPECT_THAT(Reread<Tree>(Sale(), kRegistered),
              Fails(kFailedPrecondition, "test::Tree: it holds weir::serde::test::Sale"));
  EXPECT_THAT(Reread<int64_t>(int32_t{1}, kRegistered), Fails(kFailedPrecondition, "another"));
}

TEST(EvolutionTest, AStrictReaderRefusesReflectiveBlocksAndChangedLayouts) {
  EXPECT_THAT(Decode<Sale>(EncodeValue(Sale(), kReflective), kStrict),
              Fails(kFailedPrecondition, "registration is required"));
  const std::string described = EncodeValue(Sale(), {.always_describe = true});
  EXPECT_TRUE(Decode<Sale>(described, kStrict).ok());
  EXPECT_TRUE(Decode<NewSale>(described).ok());
  EXPECT_THAT(Decode<NewSale>(described, kStrict), Fails(kFailedPrecondition, "it holds"));
}

}  // namespace
}  // namespace weir::serde::test
