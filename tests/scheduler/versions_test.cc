// Reruns whose output differs from the first run's.

#include "gtest/gtest.h"
#include "tests/scheduler/story.h"

namespace weir::scheduler {
namespace {

// "map" may not be deterministic, and has two children. Three workers have a slot each.
class Versions : public Story {
 protected:
  void SetUp() override {
    Join(3);
    Declare("map", {});
    Declare("left", {.parents = {"map"}});
    Declare("right", {.parents = {"map"}});
    Declare("join", {.parents = {"left", "right"}, .to_driver = true});
  }

  // Job 1 computes "left". Then job 2 finds the map output unreadable, and reruns it on worker 2.
  void LoseMapAfterAFinishedJob(bool delivers) {
    Submit({"left"}, delivers);
    RunToEnd();
    Submit({"join"});
    ASSERT_EQ(FailToRead("right/0", "map/0"), "discard map/0@1, run map/0@2");
  }
};

TEST_F(Versions, AnEqualRerunKeepsWhatWasComputedFromTheFirst) {
  LoseMapAfterAFinishedJob(/*delivers=*/true);
  EXPECT_EQ(Succeed("map/0"), "accept map/0@2, run right/0@1");
  EXPECT_EQ(RunToEnd(), "join/0");
}

TEST_F(Versions, ADifferingRerunRedoesASurvivingSibling) {
  LoseMapAfterAFinishedJob(/*delivers=*/false);
  EXPECT_EQ(Succeed("map/0", 1), "discard left/0@1, accept map/0@2, run left/0@1, run right/0@2");
  // The old checksum of "left" is forgotten, so its new one is no second mismatch.
  EXPECT_EQ(Succeed("left/0", 1), "accept left/0@1");
  RunToEnd();
  EXPECT_TRUE(StatusOf(2).ok());
}

TEST_F(Versions, ResultsOnTheDriverAreRedoneAndLateOnesAreRefused) {
  Declare("sum", {.tasks = 3, .parents = {"map"}, .to_driver = true});
  Submit({"sum"});
  Succeed("map/0");
  Succeed("sum/1");
  FailToRead("sum/0", "map/0");
  EXPECT_EQ(Succeed("map/0", 1),
            "cancel sum/2@3, discard sum/1@2, accept map/0@2, run sum/0@1, run sum/1@2");
  EXPECT_EQ(Succeed("sum/2@3"), "discard sum/2@3, run sum/2@3");
  RunToEnd();
  EXPECT_TRUE(StatusOf(1).ok());
}

TEST_F(Versions, AJobDoesNotFinishOnOneOldAndOneNewTarget) {
  Submit({"left", "right"});
  Succeed("map/0");
  Succeed("left/0");
  FailToRead("right/0", "map/0");
  Succeed("map/0", 1);
  EXPECT_EQ(Succeed("right/0"), "accept right/0@2");
  EXPECT_EQ(Succeed("left/0"), "accept left/0@1, job 1 ok");
}

TEST_F(Versions, AJobDoesNotFinishOnANewTargetAndItsOldDescendant) {
  Declare("sum", {.parents = {"map"}, .to_driver = true});
  Submit({"map", "sum"});
  Succeed("map/0");
  Submit({"left"});
  FailToRead("left/0", "map/0");
  EXPECT_EQ(Succeed("sum/0"), "accept sum/0@1");
  EXPECT_EQ(Succeed("map/0", 1), "discard sum/0@1, accept map/0@2, run sum/0@1, run left/0@2");
  RunToEnd();
}

TEST_F(Versions, ADistantDescendantInAnotherJobStartsOver) {
  Declare("far", {.parents = {"left"}});
  LoseMapAfterAFinishedJob(/*delivers=*/false);
  EXPECT_EQ(Submit({"far"}), "run far/0@1");
  EXPECT_EQ(Succeed("map/0", 1),
            "discard left/0@1, cancel far/0@1, accept map/0@2, run left/0@2, run right/0@3");
  RunToEnd();
  EXPECT_TRUE(StatusOf(3).ok());
}

TEST_F(Versions, AChangeBehindDeliveredResultsFailsTheJobsThatBuildOnItOnce) {
  Declare("far", {.parents = {"left"}});
  LoseMapAfterAFinishedJob(/*delivers=*/true);
  Submit({"far"});
  EXPECT_EQ(Succeed("map/0", 1),
            "discard left/0@1, cancel far/0@1, job 2 failed, job 3 failed, accept map/0@2");
  EXPECT_TRUE(StatusOf(3).message().starts_with("a user function is not deterministic"));
  EXPECT_EQ(CulpritOf(3), "map/0");

  Submit({"join"});
  RunToEnd();
  EXPECT_TRUE(StatusOf(4).ok());
}

TEST_F(Versions, DeliveredResultsCountAfterTheirOwnStageIsReleased) {
  Declare("sum", {.parents = {"left"}, .to_driver = true});
  Submit({"sum"});
  RunToEnd();
  Send(StageReleased{Id("sum")});
  Send(WorkerLost{1});
  Submit({"right"});
  EXPECT_EQ(Succeed("map/0", 1), "job 2 failed, accept map/0@2");
}

TEST_F(Versions, AnEvictedStageMayChangeButIsNotMixedWithItsOldValues) {
  Submit({"left"});
  RunToEnd();
  Send(StageEvicted{Id("map")});
  // Using what was computed from the evicted values does not bring them back.
  EXPECT_EQ(Submit({"left"}), "job 2 ok");
  EXPECT_EQ(Submit({"join"}), "run map/0@1");
  EXPECT_EQ(Succeed("map/0", 1), "discard left/0@1, accept map/0@1, run left/0@1, run right/0@2");
  RunToEnd();
  EXPECT_TRUE(StatusOf(3).ok());

  // The new values have been delivered in their turn.
  Send(WorkerLost{1});
  Submit({"map"});
  EXPECT_EQ(Succeed("map/0", 2),
            "discard right/0@2, discard join/0@1, job 4 failed, accept map/0@2");
}

TEST_F(Versions, EvictingAStageDoesNotExcuseItsParent) {
  Submit({"left"});
  RunToEnd();
  Send(StageEvicted{Id("left")});
  Send(WorkerLost{1});
  Submit({"left"});
  EXPECT_EQ(Succeed("map/0", 1), "job 2 failed, accept map/0@2");
}

}  // namespace
}  // namespace weir::scheduler
