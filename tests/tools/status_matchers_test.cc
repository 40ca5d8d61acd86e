#include "absl/status/status_matchers.h"

#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace weir {
namespace {

using ::absl_testing::StatusIs;
using ::testing::HasSubstr;
using ::testing::Not;

// Every other test's error checks rest on tools/toolchain/status_matchers.cc.
TEST(StatusIsTest, NeedsBothTheCodeAndTheMessageToMatch) {
  const auto matcher = StatusIs(absl::StatusCode::kDataLoss, HasSubstr("checksum"));
  EXPECT_THAT(absl::DataLossError("bad checksum"), matcher);
  EXPECT_THAT(absl::DataLossError("short frame"), Not(matcher));
  EXPECT_THAT(absl::InternalError("bad checksum"), Not(matcher));
  EXPECT_THAT(absl::OkStatus(), Not(matcher));
}

}  // namespace
}  // namespace weir
