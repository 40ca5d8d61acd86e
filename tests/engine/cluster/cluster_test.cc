#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "absl/flags/declare.h"
#include "absl/flags/flag.h"
#include "absl/flags/reflection.h"
#include "absl/status/status_matchers.h"
#include "absl/strings/str_cat.h"
#include "engine/io/file.h"
#include "engine/storage/scratch_folder.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/cluster/test_cluster.h"
#include "tests/engine/cluster/test_driver.h"

ABSL_DECLARE_FLAG(std::string, colour);

namespace weir {
namespace {

using ::absl_testing::IsOk;
using ::absl_testing::StatusIs;
using ::testing::_;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

ScratchFolder TemporaryFolder() { return ScratchFolder::Create(testing::TempDir()).value(); }

enum class Kind { kInProcess, kEmbedded, kOnWorker };

class ClusterTest : public testing::TestWithParam<Kind> {
 protected:
  void SetUp() override {
    absl::SetFlag(&FLAGS_colour, "teal");
    Options options = {.slots = 2, .scratch = scratch_.path()};
    if (GetParam() == Kind::kOnWorker) options = workers_.emplace().JobOptions();
    options.in_process = GetParam() == Kind::kInProcess;
    ASSERT_THAT(driver_.Start(options), IsOk());
    ASSERT_THAT(driver_.Unread(), ElementsAre("joined 0"));
  }

  // Closing returns only once all is gone.
  void TearDown() override {
    driver_.Close();
    EXPECT_TRUE(std::filesystem::is_empty(scratch_.path()));
    if (!workers_.has_value()) return;
    EXPECT_THAT(workers_->Executors(0), IsEmpty());
    EXPECT_THAT(workers_->SessionFiles(0), IsEmpty());
  }

  const absl::FlagSaver saved_flags_;
  const ScratchFolder scratch_ = TemporaryFolder();
  std::optional<TestCluster> workers_;
  TestDriver driver_;
};

INSTANTIATE_TEST_SUITE_P(, ClusterTest,
                         testing::Values(Kind::kInProcess, Kind::kEmbedded, Kind::kOnWorker));

TEST_P(ClusterTest, UpdatesArriveInOrderBeforeLaterTasks) {
  driver_.Update(0, "first");
  driver_.Update(0, "");
  driver_.Update(0, "third");
  EXPECT_EQ(driver_.Call(0, "history"), "first;;third;");
  EXPECT_EQ(driver_.InfoOf(0).slots, 2);
}

TEST_P(ClusterTest, CarriesMessagesLargerThanGrpcAllows) {
  std::string text;
  for (int i = 0; text.size() < size_t{20} << 20; ++i) absl::StrAppend(&text, i);
  EXPECT_TRUE(driver_.Call(0, "echo " + text) == text);
}

TEST_P(ClusterTest, CancelsARunningTask) {
  driver_.Cancel(0, driver_.Run(0, "hold"));
  EXPECT_EQ(driver_.Await("done 1: "), "cancelled");
}

TEST_P(ClusterTest, ClosesQuietlyUnderARunningTask) {
  driver_.Run(0, "hold");
  EXPECT_EQ(driver_.Call(0, "write"), "OK");
  driver_.Close();
  EXPECT_THAT(driver_.Unread(), ElementsAre("joined 0"));
}

TEST_P(ClusterTest, ExecutorHasTheDriversFlagsAndLibraries) {
  EXPECT_EQ(driver_.Call(0, "colour"), "teal");
  EXPECT_EQ(driver_.Call(0, "greet"), "hello from a library");
  EXPECT_EQ(driver_.Call(0, "variable WEIR_EXECUTOR_PROCESS"), "unset");
}

class ExecutorProcessTest : public ClusterTest {
 protected:
  std::string CrashReportOf(std::string task) {
    return driver_.Await(absl::StrCat("died ", driver_.Run(0, std::move(task)), ": "));
  }
};

INSTANTIATE_TEST_SUITE_P(, ExecutorProcessTest, testing::Values(Kind::kEmbedded, Kind::kOnWorker));

TEST_P(ExecutorProcessTest, EachKindOfCrashNamesItsTaskCauseAndStack) {
  EXPECT_THAT(
      CrashReportOf("segv"),
      StartsWith("the executor crashed in Map at job.cc:7, on partition 5, with a "
                 "segmentation fault (SIGSEGV) at address 0x0\n    at weir::WriteThrough()"));
  EXPECT_THAT(CrashReportOf("overflow"), AllOf(HasSubstr("SIGSEGV"), HasSubstr("RecurseWithout")));
  EXPECT_THAT(CrashReportOf("throw no such sale"), HasSubstr("uncaught exception: no such sale"));
  EXPECT_THAT(CrashReportOf("exit"), AllOf(HasSubstr("exit(3)"), HasSubstr("\n  record: 42")));
  EXPECT_THAT(CrashReportOf("check bad price"),
              AllOf(HasSubstr("fake_executor.cc:"), HasSubstr("bad price")));
}

TEST_P(ExecutorProcessTest, ANewGenerationStartsEmptyAndIgnoresTheOld) {
  driver_.Update(0, "old");
  driver_.Run(0, "hold");
  kill(std::stoi(driver_.Call(0, "pid")), SIGKILL);
  EXPECT_THAT(driver_.Await("died 0: "), HasSubstr("SIGKILL"));

  driver_.cluster().Update(0, /*generation=*/0, std::make_shared<std::string>("stale"));
  driver_.cluster().Run(0, /*generation=*/0, 1000, "segv");
  driver_.Update(0, "new");
  driver_.Run(0, "hold");
  EXPECT_EQ(driver_.Call(0, "history"), "new;");
  EXPECT_EQ(driver_.Call(0, "colour"), "teal");
}

TEST_P(ExecutorProcessTest, SignalsForTheWholeProcessGroupAreLeftToTheParent) {
  const std::string pid = driver_.Call(0, "pid");
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) kill(std::stoi(pid), signal);
  EXPECT_EQ(driver_.Call(0, "pid"), pid);
}

TEST(EmbeddedTest, TheLoadersComplaintReachesTheDriver) {
  const ScratchFolder folder = TemporaryFolder();
  ASSERT_THAT(WriteFile(folder.path() + "/libgreeting.so", "not a library"), IsOk());
  setenv("LD_LIBRARY_PATH", folder.path().c_str(), 1);
  TestDriver driver;
  ASSERT_THAT(driver.Start({.scratch = folder.path()}), IsOk());
  EXPECT_THAT(driver.Await("died 0: "), AllOf(HasSubstr("status 127"), HasSubstr("libgreeting")));
  unsetenv("LD_LIBRARY_PATH");
}

TEST(EmbeddedTest, AKilledDriverLeavesNoExecutorOrScratch) {
  const ScratchFolder folder = TemporaryFolder();
  const DriverProcess driver({"--scratch", folder.path()});
  ASSERT_FALSE(std::filesystem::is_empty(folder.path()));
  driver.process.Signal(SIGKILL);
  EXPECT_TRUE(Eventually([&] { return !IsAlive(driver.executor); }));
  EXPECT_TRUE(std::filesystem::is_empty(folder.path()));
}

TEST(WorkersTest, AKilledDriverLeavesNoExecutorOrScratch) {
  const TestCluster workers;
  const DriverProcess driver(workers.JobFlags());
  ASSERT_THAT(workers.Executors(0), ElementsAre(driver.executor));
  driver.process.Signal(SIGKILL);
  EXPECT_THAT(workers.AwaitClean(), IsOk());
}

TEST(WorkersTest, AnEntryWithoutAWorkerFailsTheStart) {
  TestCluster workers({.workers = 2});
  workers.Kill(1);
  EXPECT_THAT(TestDriver().Start(workers.JobOptions()),
              StatusIs(_, AllOf(HasSubstr(workers.address(1) + ": connection refused"),
                                HasSubstr("--listen"))));
  EXPECT_THAT(workers.AwaitClean(), IsOk());
}

TEST(WorkersTest, AnotherClustersDriverIsToldAboutCredentials) {
  const TestCluster workers;
  const TestCluster other({.workers = 0});
  Options options = workers.JobOptions();
  options.credentials = other.credentials();
  EXPECT_THAT(TestDriver().Start(options),
              StatusIs(absl::StatusCode::kUnauthenticated, HasSubstr("--credentials")));
}

TEST(WorkersTest, AWorkerWithTwoAddressesJoinsOnce) {
  const TestCluster workers;
  const std::string port = workers.address(0).substr(workers.address(0).find(':'));
  Options options = workers.JobOptions();
  options.workers.push_back("localhost" + port);
  options.workers.push_back("[::ffff:127.0.0.1]" + port);
  TestDriver driver;
  ASSERT_THAT(driver.Start(options), IsOk());
  EXPECT_EQ(driver.Call(0, "echo once"), "once");
  EXPECT_THAT(driver.Unread(), ElementsAre("joined 0"));
}

TEST(WorkersTest, FilesReachTheWorkingFolder) {
  const TestCluster workers;
  const ScratchFolder folder = TemporaryFolder();
  const std::string large((size_t{3} << 20) + 1, 'x');
  Options options = workers.JobOptions();
  options.files = {folder.path() + "/large.txt", folder.path() + "/empty.txt"};
  EXPECT_THAT(TestDriver().Start(options), StatusIs(_, HasSubstr("large.txt: No such file")));

  ASSERT_THAT(WriteFile(options.files[0], large), IsOk());
  ASSERT_THAT(WriteFile(options.files[1], ""), IsOk());
  TestDriver driver;
  ASSERT_THAT(driver.Start(options), IsOk());
  EXPECT_TRUE(driver.Call(0, "read large.txt") == large);
  EXPECT_EQ(driver.Call(0, "read empty.txt"), "");
}

TEST(WorkersTest, ARestartedWorkerClearsWhatItLeftAndRejoinsUnderANewId) {
  TestCluster workers;
  TestDriver driver;
  ASSERT_THAT(driver.Start(workers.JobOptions()), IsOk());
  ASSERT_EQ(driver.Call(0, "write"), "OK");
  workers.Kill(0);
  EXPECT_THAT(driver.Await("lost 0: "), HasSubstr(workers.address(0)));
  const std::vector<std::string> left = workers.SessionFiles(0);
  ASSERT_FALSE(left.empty());

  workers.Restart(0);
  EXPECT_FALSE(std::filesystem::exists(left.front()));
  driver.Await("joined 1");
  driver.Run(0, "segv");
  EXPECT_EQ(driver.Call(1, "echo back"), "back");
  driver.Close();
  EXPECT_THAT(workers.AwaitClean(), IsOk());
}

TEST(WorkersTest, AFetchHasThePeerPersistWhatIsNotOnDisk) {
  TestCluster workers({.workers = 2});
  TestDriver driver;
  ASSERT_THAT(driver.Start(workers.JobOptions()), IsOk());
  const WorkerId reader = driver.WorkerAt(workers.address(0));
  const WorkerId peer = driver.WorkerAt(workers.address(1));
  const std::string fetch = "fetch " + driver.InfoOf(peer).address;
  EXPECT_THAT(driver.Call(reader, fetch), StartsWith("fetched "));
  EXPECT_EQ(driver.Call(peer, "history"), "persist 41,42;");

  // The worker answers without its executor.
  driver.Await(absl::StrCat("died ", driver.Run(peer, "segv")));
  EXPECT_THAT(driver.Call(reader, fetch), StartsWith("fetched "));

  workers.Kill(1);
  for (int i = 0; i < 2; ++i) EXPECT_THAT(driver.Call(reader, fetch), StartsWith("UNAVAILABLE"));
  workers.Restart(1);
  driver.Await("joined 2");
  EXPECT_THAT(driver.Call(reader, fetch), StartsWith("fetched "));
}

TEST(WorkersTest, TwoDriversShareSlotsAndHeldMemory) {
  const TestCluster workers({.slots = 1, .memory = "512MiB"});
  TestDriver first;
  TestDriver second;
  ASSERT_THAT(first.Start(workers.JobOptions()), IsOk());
  ASSERT_THAT(second.Start(workers.JobOptions()), IsOk());
  EXPECT_EQ(second.Call(0, "limit"), absl::StrCat(64 << 20));

  // The refusal shows that the worker has seen the task before it, which has the only slot.
  first.Run(0, "hold");
  first.Cancel(0, first.Run(0, "hold"));
  first.Await("refused 2");
  second.Cancel(0, second.Run(0, "echo never"));
  second.Await("refused 2");

  second.Run(0, "limit");
  first.Close();
  EXPECT_EQ(second.Await("done 3: "), absl::StrCat(INT64_MAX));
}

TEST(WorkersTest, ADrainingWorkerFinishesTasksAndServesBlocksButTakesNothingNew) {
  TestCluster workers({.workers = 2, .slots = 1, .flags = {"--grace=10m"}});
  TestDriver driver;
  ASSERT_THAT(driver.Start(workers.JobOptions()), IsOk());
  const WorkerId leaving = driver.WorkerAt(workers.address(0));
  const AttemptId running = driver.Run(leaving, "hold");
  const AttemptId waiting = driver.Run(leaving, "hold");
  driver.Cancel(leaving, driver.Run(leaving, "hold"));
  driver.Await("refused 3");

  workers.Terminate(0);
  driver.Await(absl::StrCat("draining ", leaving));
  driver.Await(absl::StrCat("refused ", waiting));
  driver.Await(absl::StrCat("refused ", driver.Run(leaving, "echo late")));
  EXPECT_THAT(TestDriver().Start(workers.JobOptions()), StatusIs(_, HasSubstr("shutting down")));
  EXPECT_THAT(driver.Call(driver.WorkerAt(workers.address(1)), "fetch " + workers.address(0)),
              StartsWith("fetched "));
  driver.Cancel(leaving, running);
  driver.Await(absl::StrCat("done ", running));

  driver.Close();
  EXPECT_EQ(workers.Wait(0), 0);
  EXPECT_TRUE(std::filesystem::is_empty(workers.scratch(0)));
}

TEST(WorkersTest, ADrainEndsWithItsGraceTime) {
  TestCluster workers({.flags = {"--grace=0.1"}});
  TestDriver driver;
  ASSERT_THAT(driver.Start(workers.JobOptions()), IsOk());
  driver.Run(0, "hold");
  workers.Terminate(0);
  EXPECT_EQ(workers.Wait(0), 0);
  driver.Await("lost 0");
  EXPECT_THAT(workers.Executors(0), IsEmpty());
  EXPECT_TRUE(std::filesystem::is_empty(workers.scratch(0)));
}

// One test freezes every kind of process, since each is noticed only after the same long wait.
TEST(WorkersTest, FrozenProcessesAreNoticedAndBusyOnesAreNot) {
  TestCluster workers({.workers = 3});
  TestDriver driver;
  ASSERT_THAT(driver.Start(workers.JobOptions()), IsOk());
  const WorkerId busy = driver.WorkerAt(workers.address(0));
  const WorkerId frozen = driver.WorkerAt(workers.address(1));
  const WorkerId with_frozen_executor = driver.WorkerAt(workers.address(2));
  const TestCluster others;
  const DriverProcess frozen_driver(others.JobFlags());
  const std::string fetch = "fetch " + workers.address(1);
  ASSERT_THAT(driver.Call(busy, fetch), StartsWith("fetched "));
  const AttemptId long_task = driver.Run(busy, "hold");

  workers.Stop(1);
  kill(workers.Executors(2).at(0), SIGSTOP);
  frozen_driver.process.Signal(SIGSTOP);
  const AttemptId on_open_connection = driver.Run(busy, fetch);
  EXPECT_THAT(
      TestDriver().Start({.workers = {workers.address(1)}, .credentials = workers.credentials()}),
      StatusIs(_, HasSubstr("no sign of life")));

  driver.Await(absl::StrCat("lost ", frozen));
  EXPECT_THAT(driver.Await(absl::StrCat("done ", on_open_connection)), HasSubstr("UNAVAILABLE"));
  EXPECT_THAT(driver.Await("died 0: "), HasSubstr("froze"));
  EXPECT_EQ(driver.Call(with_frozen_executor, "echo restarted"), "restarted");
  EXPECT_THAT(others.AwaitClean(), IsOk());
  driver.Cancel(busy, long_task);
  driver.Await(absl::StrCat("done ", long_task));

  workers.Continue(1);
  driver.Await("joined 3");
  EXPECT_THAT(driver.Call(busy, fetch), StartsWith("fetched "));
  driver.Close();
  EXPECT_THAT(workers.AwaitClean(), IsOk());
}

}  // namespace
}  // namespace weir
