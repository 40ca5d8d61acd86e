// The packaged Abseil declares these members of absl_testing::StatusIs but has no library for them.

#include "absl/status/status_matchers.h"

#include <ostream>

namespace absl_testing {
ABSL_NAMESPACE_BEGIN
namespace status_internal {

void StatusIsMatcherCommonImpl::DescribeTo(std::ostream* os) const {
  *os << "is a status whose code ";
  code_matcher_.DescribeTo(os);
  *os << " and whose message ";
  message_matcher_.DescribeTo(os);
}

void StatusIsMatcherCommonImpl::DescribeNegationTo(std::ostream* os) const {
  *os << "fails the test that it ";
  DescribeTo(os);
}

bool StatusIsMatcherCommonImpl::MatchAndExplain(
    const absl::Status& status, ::testing::MatchResultListener* result_listener) const {
  *result_listener << "whose status is " << status;
  return code_matcher_.Matches(status.code()) && message_matcher_.Matches(status.message());
}

}  // namespace status_internal
ABSL_NAMESPACE_END
}  // namespace absl_testing
