#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/cluster/subprocess.h"
#include "tests/cluster/test_cluster.h"

namespace weir {
namespace {

using ::testing::_;
using ::testing::AllOf;
using ::testing::ContainsRegex;
using ::testing::FieldsAre;
using ::testing::HasSubstr;

struct Outcome {
  int status;
  std::string output;
  std::string errors;
};

Outcome Weir(std::vector<std::string> words) {
  words.insert(words.begin(), "engine/cli/weir");
  Subprocess weir(std::move(words));
  return {weir.Wait(), weir.Output(), weir.Errors()};
}

TEST(CliTest, HelpGoesToOutputAndWrongUsageToErrors) {
  EXPECT_THAT(Weir({"--help"}), FieldsAre(0, HasSubstr("submit"), ""));
  EXPECT_THAT(Weir({"submit", "--help"}), FieldsAre(0, HasSubstr("--memory"), ""));
  EXPECT_THAT(Weir({}), FieldsAre(2, "", HasSubstr("Usage")));
  EXPECT_THAT(Weir({"sumbit"}), FieldsAre(2, "", HasSubstr("unknown verb sumbit")));
  EXPECT_THAT(Weir({"submit"}), FieldsAre(2, "", HasSubstr("JOB_BINARY")));
  EXPECT_THAT(Weir({"workers"}), FieldsAre(2, "", HasSubstr("--workers")));
  EXPECT_THAT(Weir({"workers", "--workers=7077"}), FieldsAre(2, "", HasSubstr("HOST:PORT")));
  EXPECT_THAT(Weir({"credentials"}), FieldsAre(2, "", HasSubstr("DIR")));
}

TEST(CliTest, SubmitHandsTheBinaryItsWordsAndExitStatus) {
  EXPECT_THAT(Weir({"submit", "/bin/echo", "--slots=2", "--", "--help"}),
              FieldsAre(0, "--slots=2 -- --help\n", ""));
  EXPECT_THAT(Weir({"submit", "/bin/sh", "-c", "exit 7"}), FieldsAre(7, "", ""));
}

TEST(CliTest, SubmitRefusesWhatIsNoProgram) {
  const TestCluster cluster({.workers = 0});
  EXPECT_THAT(Weir({"submit", "missing"}), FieldsAre(1, "", HasSubstr("missing")));
  EXPECT_THAT(Weir({"submit", cluster.credentials()}), FieldsAre(1, "", _));
  EXPECT_THAT(Weir({"submit", cluster.credentials() + "/ca.crt"}),
              FieldsAre(1, "", HasSubstr("not a Linux x86-64 program")));
}

TEST(CliTest, WorkersShowsEachAndFailsIfOneIsUnreachable) {
  TestCluster cluster({.workers = 2, .slots = 3, .memory = "1GiB"});
  std::vector<std::string> words = cluster.JobFlags();
  words.insert(words.begin(), "workers");
  const auto first_is_ready = ContainsRegex(cluster.address(0) + " +ready +3 +1(.0)? GiB +0\n");
  EXPECT_THAT(Weir(words), FieldsAre(0, first_is_ready, ""));
  cluster.Kill(1);
  EXPECT_THAT(Weir(words),
              FieldsAre(1, AllOf(first_is_ready, ContainsRegex(cluster.address(1) + " +unreach")),
                        HasSubstr("connection refused")));
}

TEST(CliTest, CredentialsMakesASetThatNoOtherClusterTakes) {
  const TestCluster cluster;
  const std::string folder = cluster.scratch(0) + "/new";
  EXPECT_THAT(Weir({"credentials", folder}), FieldsAre(0, HasSubstr(folder), ""));
  EXPECT_THAT(Weir({"credentials", folder}), FieldsAre(1, "", HasSubstr("already holds")));
  EXPECT_THAT(Weir({"workers", "--workers", cluster.address(0), "--credentials", folder}),
              FieldsAre(1, _,
                        testing::StartsWith("weir workers: " + cluster.address(0) +
                                            ": it has the certificate of another cluster")));
}

}  // namespace
}  // namespace weir
