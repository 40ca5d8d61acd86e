// Which stages run for which jobs, and when their outputs go.

#include <string>

#include "gtest/gtest.h"
#include "tests/scheduler/story.h"

namespace weir::scheduler {
namespace {

using Jobs = Story;

TEST_F(Jobs, AStageStartsWhenAllOfItsInputIsThere) {
  Join(2);
  Declare("map", {.tasks = 2});
  Declare("sum", {.parents = {"map"}, .to_driver = true});
  Declare("unused", {.parents = {"map"}});
  EXPECT_EQ(Submit({"sum"}), "run map/0@1, run map/1@2");
  EXPECT_EQ(Succeed("map/1"), "accept map/1@2");
  EXPECT_EQ(Succeed("map/0"), "accept map/0@1, run sum/0@1");
  EXPECT_EQ(Succeed("sum/0"), "accept sum/0@1, job 1 ok");
}

TEST_F(Jobs, AJobWaitsForItsFirstWorker) {
  Declare("map", {});
  EXPECT_EQ(Submit({"map"}), "");
  EXPECT_EQ(Join(1), "run map/0@1");
  EXPECT_EQ(Succeed("map/0"), "accept map/0@1, job 1 ok");
}

TEST_F(Jobs, ALaterJobReusesWhatIsThere) {
  Join(1);
  Declare("map", {.tasks = 2});
  Declare("sum", {.parents = {"map"}});
  Submit({"map"});
  RunToEnd();
  EXPECT_EQ(Submit({"map"}), "job 2 ok");
  EXPECT_EQ(Submit({"sum"}), "run sum/0@1");
  RunToEnd();
}

TEST_F(Jobs, IndependentStagesAndJobsRunTogether) {
  Join(3);
  Declare("left", {});
  Declare("right", {});
  Declare("other", {});
  EXPECT_EQ(Submit({"left", "right"}), "run left/0@1, run right/0@2");
  EXPECT_EQ(Submit({"other"}), "run other/0@3");
  RunToEnd();
}

TEST_F(Jobs, AnEarlierJobGoesFirstWhateverTheOrderOfTheStages) {
  Declare("late", {.tasks = 2});
  Declare("early", {.tasks = 2});
  Submit({"early"});
  Submit({"late"});
  EXPECT_EQ(Join(1), "run early/0@1");
  EXPECT_EQ(RunToEnd(), "early/1 late/0 late/1");
}

TEST_F(Jobs, CancellingOneJobLeavesASharedStageRunning) {
  Join(2);
  Declare("shared", {});
  Declare("own", {});
  Submit({"shared", "own"});
  EXPECT_EQ(Submit({"shared"}), "");
  EXPECT_EQ(Cancel(1), "job 1 failed, cancel own/0@2");
  EXPECT_EQ(StatusOf(1), absl::CancelledError("interrupted"));
  EXPECT_EQ(Succeed("shared/0"), "accept shared/0@1, job 2 ok");
  EXPECT_EQ(Succeed("own/0"), "discard own/0@2");
  EXPECT_EQ(Cancel(2), "");
}

TEST_F(Jobs, AFailedSharedStageFailsBothJobsButNotABystander) {
  Join(3);
  Declare("shared", {});
  Declare("own", {});
  Declare("other", {});
  Declare("sum", {.parents = {"shared"}});
  Submit({"shared", "own"});
  Submit({"sum"});
  Submit({"other"});
  EXPECT_EQ(Fail("shared/0", Blame::kJob), "job 1 failed, job 2 failed, cancel own/0@2");
  EXPECT_EQ(StatusOf(2), absl::InternalError("boom"));
  EXPECT_EQ(CulpritOf(2), "shared/0");
  RunToEnd();
  EXPECT_TRUE(StatusOf(3).ok());
}

TEST_F(Jobs, ACancelledAttemptKeepsItsSlotUntilItEndsEvenIfItsStageIsReleased) {
  Join(1);
  Declare("old", {});
  Declare("new", {});
  Submit({"old"});
  Cancel(1);
  EXPECT_EQ(Send(StageReleased{Id("old")}), "");
  EXPECT_EQ(Submit({"new"}), "");
  EXPECT_EQ(Succeed("old/0"), "discard old/0@1, run new/0@1");
  RunToEnd();
}

TEST_F(Jobs, AnOkStatusNeverTurnsAFailureIntoASuccess) {
  Join(1);
  Declare("map", {});
  Submit({"map"});
  EXPECT_EQ(Fail("map/0", Blame::kJob, absl::OkStatus()), "job 1 failed");
  Submit({"map"});
  EXPECT_EQ(Send(JobCancelled{.job = 2}), "job 2 failed, cancel map/0@1");
  RunToEnd();
}

TEST_F(Jobs, EvictionWaitsForTheLastReaderAndALaterJobRecomputes) {
  Join(1);
  Declare("cache", {});
  Declare("sum", {.parents = {"cache"}});
  Submit({"sum"});
  Succeed("cache/0");
  EXPECT_EQ(Send(StageEvicted{Id("cache")}), "");
  EXPECT_EQ(Succeed("sum/0"), "accept sum/0@1, discard cache/0@1, job 1 ok");
  EXPECT_EQ(Submit({"cache"}), "run cache/0@1");
  EXPECT_EQ(Succeed("cache/0"), "accept cache/0@1, job 2 ok");
  EXPECT_EQ(Send(StageEvicted{Id("cache")}), "discard cache/0@1");
}

TEST_F(Jobs, NoTargetsAndNoTasksNeedNoWorker) {
  Declare("empty", {.tasks = 0});
  Declare("still empty", {.tasks = 0, .parents = {"empty"}});
  EXPECT_EQ(Submit({}), "job 1 ok");
  EXPECT_EQ(Submit({"still empty", "still empty"}), "job 2 ok");
}

TEST_F(Jobs, DiamondsNestedThirtyDeepAreWalkedOnce) {
  Join(1);
  std::string top = "source";
  Declare(top, {});
  for (int depth = 0; depth < 30; ++depth) {
    const std::string level = std::to_string(depth);
    Declare("left" + level, {.parents = {top, top}});
    Declare("right" + level, {.parents = {top}});
    top = "zip" + level;
    Declare(top, {.parents = {"left" + level, "right" + level}});
  }
  Submit({top});
  RunToEnd();
  EXPECT_TRUE(StatusOf(1).ok());
  Send(WorkerLost{1});
  Join(1);
  EXPECT_EQ(Submit({top}), "run source/0@2");
  EXPECT_EQ(Succeed("source/0", 1), "job 2 failed, accept source/0@2");
  EXPECT_EQ(Attempt("source/0"), 92U);
}

TEST_F(Jobs, AChainOfAThousandStagesIsRebuiltFromItsStart) {
  Join(1);
  Declare("0", {});
  for (int i = 1; i < 1000; ++i) Declare(std::to_string(i), {.parents = {std::to_string(i - 1)}});
  Submit({"999"});
  RunToEnd();
  Send(WorkerLost{1});
  Join(1);
  EXPECT_EQ(Submit({"999"}), "run 0/0@2");
  RunToEnd();
  EXPECT_TRUE(StatusOf(2).ok());
  EXPECT_EQ(Attempt("999/0"), 2000U);
}

}  // namespace
}  // namespace weir::scheduler
