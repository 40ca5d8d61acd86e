// Which worker a task goes to, and speculative copies.

#include "absl/time/time.h"
#include "gtest/gtest.h"
#include "tests/scheduler/story.h"

namespace weir::scheduler {
namespace {

using absl::Milliseconds;
using absl::Seconds;

using Placement = Story;

TEST_F(Placement, TasksGoToTheWorkerWithMostIdleSlots) {
  Join(2, 2);
  Join(1, 3);
  Declare("map", {.tasks = 4});
  EXPECT_EQ(Submit({"map"}), "run map/0@3, run map/1@1, run map/2@2, run map/3@3");
  RunToEnd();
}

TEST_F(Placement, ADrainingWorkerFinishesItsTaskAndKeepsItsOutput) {
  Join(2);
  Declare("map", {.tasks = 3});
  Submit({"map"});
  EXPECT_EQ(Send(WorkerDraining{1}), "");
  EXPECT_EQ(Succeed("map/0"), "accept map/0@1");
  EXPECT_EQ(Succeed("map/1"), "accept map/1@2, run map/2@2");
  RunToEnd();
}

// Worker 1, with one slot, holds all four parts of a cache. Worker 2 is idle.
class Locality : public Story {
 protected:
  void SetUp() override {
    Join(1);
    Declare("cache", {.tasks = 4});
    Declare("scan", {.tasks = 4, .parents = {"cache"}, .to_driver = true, .narrow = true});
    Submit({"cache"});
    RunToEnd();
    Join(1);
  }
};

TEST_F(Locality, ATaskWaitsBrieflyForABusyWorker) {
  EXPECT_EQ(Submit({"scan"}), "run scan/0@1");
  EXPECT_EQ(Wait(Milliseconds(99)), "");
  EXPECT_EQ(Wait(Milliseconds(1)), "run scan/1@2");
  RunToEnd();
}

TEST_F(Locality, TheWaitIsNoLongerThanATypicalTask) {
  Submit({"scan"});
  Wait(Milliseconds(5));
  EXPECT_EQ(Succeed("scan/0"), "accept scan/0@1, run scan/1@1, run scan/2@2");
  RunToEnd();
}

TEST_F(Locality, TheWaitIsNoLongerThanASecond) {
  Send(WorkerLost{2});
  Submit({"scan"});
  Wait(Seconds(60));
  Succeed("scan/0");
  EXPECT_EQ(Join(1), "");
  EXPECT_EQ(Wait(Milliseconds(999)), "");
  EXPECT_EQ(Wait(Milliseconds(1)), "run scan/2@3");
  RunToEnd();
}

TEST_F(Locality, ASlotThatIsPassedOverGoesToALaterJob) {
  Declare("other", {});
  Submit({"scan"});
  EXPECT_EQ(Submit({"other"}), "run other/0@2");
  RunToEnd();
}

TEST_F(Locality, NothingWaitsForADrainingWorker) {
  Submit({"scan"});
  EXPECT_EQ(Send(WorkerDraining{1}), "run scan/1@2");
  RunToEnd();
}

TEST_F(Locality, ThePreferenceFollowsARecomputedOutput) {
  Submit({"scan"});
  Send(WorkerLost{1});
  Succeed("cache/0");
  Succeed("cache/1");
  Succeed("cache/2");
  Join(1, 8);
  EXPECT_EQ(Succeed("cache/3"), "accept cache/3@2, run scan/0@2");
  RunToEnd();
}

// Of four tasks, three took 100 ms. The fourth still runs on worker 4.
class Speculation : public Story {
 protected:
  void SetUp() override {
    Join(4);
    Declare("map", {.tasks = 4});
    Declare("sum", {.parents = {"map"}, .to_driver = true});
    Submit({"sum"});
    Wait(Milliseconds(100));
    for (const char* task : {"map/0", "map/1", "map/2"}) Succeed(task);
    ASSERT_EQ(Wait(Milliseconds(899)), "");
    ASSERT_EQ(Wait(Milliseconds(1)), "run map/3@1");
  }
};

TEST_F(Speculation, TheCopyWinsAndTheOriginalsOutputIsDiscarded) {
  EXPECT_EQ(Wait(Seconds(10)), "");
  EXPECT_EQ(Succeed("map/3@1"), "cancel map/3@4, accept map/3@1, run sum/0@1");
  EXPECT_EQ(Succeed("map/3@4", 7), "discard map/3@4");
  EXPECT_EQ(RunToEnd(), "");
}

TEST_F(Speculation, TheOriginalMayStillWin) {
  EXPECT_EQ(Succeed("map/3@4"), "cancel map/3@1, accept map/3@4, run sum/0@2");
  EXPECT_EQ(Fail("map/3@1", Blame::kJob), "");
  RunToEnd();
  EXPECT_TRUE(StatusOf(1).ok());
}

TEST_F(Speculation, TheLosersWorkerDyingDoesNotUndoTheWin) {
  Succeed("map/3@1");
  EXPECT_EQ(Send(WorkerLost{4}), "");
  EXPECT_EQ(RunToEnd(), "");
}

TEST_F(Speculation, TheLosersFetchFailureDoesNotUndoTheWin) {
  Succeed("map/3@1");
  EXPECT_EQ(Send(FetchFailed{.attempt = Attempt("map/3@4"), .outputs = {Attempt("map/0")}}), "");
  EXPECT_EQ(RunToEnd(), "");
}

TEST_F(Speculation, TheCopyCarriesOnWhenTheOriginalIsLost) {
  EXPECT_EQ(Send(WorkerLost{4}), "");
  EXPECT_EQ(Succeed("map/3@1"), "accept map/3@1, run sum/0@1");
  RunToEnd();
}

TEST_F(Speculation, FailingCopiesNeverUseUpTheOriginalsAttempt) {
  EXPECT_EQ(Fail("map/3@1"), "");
  EXPECT_EQ(Wait(Milliseconds(50)), "run map/3@2");
  Fail("map/3@2");
  EXPECT_EQ(Wait(Seconds(10)), "");
  RunToEnd();
  EXPECT_TRUE(StatusOf(1).ok());
}

TEST_F(Placement, NoCopyIsMadeUntilMostTasksAreDoneAndOneIsFarBehind) {
  Join(4);
  Declare("map", {.tasks = 4});
  Submit({"map"});
  Wait(Seconds(10));
  Succeed("map/0");
  Succeed("map/1");
  EXPECT_EQ(Wait(Seconds(100)), "");
  RunToEnd();

  Declare("even", {.tasks = 4});
  Submit({"even"});
  Wait(Seconds(10));
  for (const char* task : {"even/0", "even/1", "even/2"}) Succeed(task);
  EXPECT_EQ(Wait(Seconds(20)), "");
  EXPECT_EQ(Wait(Seconds(1)), "run even/3@1");
  RunToEnd();
}

TEST_F(Placement, NoCopyIsMadeOnTheSameWorker) {
  Join(1, 4);
  Declare("map", {.tasks = 2});
  Submit({"map"});
  Succeed("map/0");
  EXPECT_EQ(Wait(Seconds(100)), "");
  RunToEnd();
}

}  // namespace
}  // namespace weir::scheduler
