#include "serde/registry.h"

#include <map>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "serde/checksum.h"
#include "tests/serde/blocks.h"
#include "tests/serde/registry_other_file.h"

namespace weir::serde::test {

// Too late for the other file, which has only the header.
WEIR_REGISTER(HalfSeen);

namespace {

using enum absl::StatusCode;
using ::testing::HasSubstr;
using ::testing::Not;

struct Inner {
  int x;
};

struct Outer {
  std::vector<Inner> inner;
};
WEIR_REGISTER(Outer);

struct Loose {
  Inner inner;
};

template <int>
struct Numbered {};

struct Before {
  int a, b;
};
WEIR_REGISTER_AS("Pair", Before);

struct After {
  int b, a;
};
WEIR_REGISTER_AS("Pair", After);

std::string Problems() { return std::string(CheckRegistry().message()); }

TEST(RegistryTest, AnUnregisteredPartMakesTheWholeRecordReflective) {
  EXPECT_EQ(CodecFor(Describe<std::pair<std::string, Before>>(), {}), Codec::kRegistered);
  EXPECT_EQ(CodecFor(Describe<Before>(), kReflective), Codec::kReflective);
  EXPECT_EQ(CodecFor(Describe<Outer>(), {}), Codec::kReflective);
  EXPECT_EQ(Decode<Outer>(EncodeValue(Outer{{{7}}}))->at(0).inner.at(0).x, 7);
  EXPECT_THAT([] { EncodeValue(Outer(), kStrict); },
              testing::ThrowsMessage<std::invalid_argument>(HasSubstr("Inner);")));
}

TEST(RegistryTest, ListsEveryUnregisteredTypeWithTheLinesToPaste) {
  EXPECT_EQ(RequireRegistered({{&Describe<std::vector<Before>>(), "the cache"}}), absl::OkStatus());
  EXPECT_EQ(RequireRegistered({{&Describe<Outer>(), "the shuffle"},
                               {&Describe<Loose>(), "the result"},
                               {&Describe<Loose>(), "the result"}})
                .message(),
            "registration is required, and these types are not registered:\n"
            "  weir::serde::test::Inner: the shuffle (inside weir::serde::test::Outer); "
            "the result (inside weir::serde::test::Loose)\n"
            "  weir::serde::test::Loose: the result\n"
            "Add each of these lines after the definition of its type:\n"
            "  WEIR_REGISTER(weir::serde::test::Inner);\n"
            "  WEIR_REGISTER(weir::serde::test::Loose);");
}

TEST(RegistryTest, AChangedLayoutIsRefused) {
  EXPECT_THAT(Decode<After>(EncodeValue(Before())),
              Fails(kFailedPrecondition, "After: it was written with other fields"));
}

TEST(RegistryTest, ANameThatIsTakenTwiceIsReported) {
  EXPECT_THAT(Problems(), HasSubstr("are registered with the same name, \"Pair\""));
}

TEST(RegistryTest, AnIdThatIsTakenTwiceIsReported) {
  std::map<uint32_t, std::string> names;
  for (int i = 0;; ++i) {
    const std::string name = std::to_string(i);
    const auto [first, is_new] = names.emplace(static_cast<uint32_t>(Checksum(name)), name);
    if (is_new) continue;
    internal::Register<Numbered<1>>(first->second, __BASE_FILE__);
    internal::Register<Numbered<2>>(name, __BASE_FILE__);
    break;
  }
  EXPECT_THAT(Problems(), HasSubstr("are registered with the same id"));
}

TEST(RegistryTest, ARegistrationThatOneFileMissesIsReported) {
  EXPECT_FALSE(EncodeInOtherFile().empty());
  EXPECT_THAT(Problems(),
              HasSubstr("registry_test.cc sees WEIR_REGISTER(weir::serde::test::HalfSeen)"
                        " and tests/serde/registry_other_file.cc does not"));
  EXPECT_THAT(Problems(), Not(HasSubstr("WellSeen")));
  EXPECT_THAT(Problems(), Not(HasSubstr("Outer")));
}

}  // namespace
}  // namespace weir::serde::test
