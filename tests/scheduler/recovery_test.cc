// Lost workers, unreadable outputs and failing tasks.

#include <string>

#include "absl/strings/cord.h"
#include "gtest/gtest.h"
#include "tests/scheduler/story.h"

namespace weir::scheduler {
namespace {

// Two maps, done on workers 1 and 2, and two reducers that are running there.
class MidShuffle : public Story {
 protected:
  void SetUp() override {
    Join(2);
    Declare("map", {.tasks = 2});
    Declare("sum", {.tasks = 2, .parents = {"map"}, .to_driver = true});
    Submit({"sum"});
    Succeed("map/0");
    ASSERT_EQ(Succeed("map/1"), "accept map/1@2, run sum/0@1, run sum/1@2");
  }

  // Reports map/0 as unreadable and recomputes it, so often.
  void FailRounds(int rounds) {
    for (int round = 0; round < rounds; ++round) {
      FailToRead("sum/0", "map/0");
      Succeed("map/0");
    }
  }
};

TEST_F(MidShuffle, ALostWorkerCostsOnlyItsMapsAndTheUnfinishedReducers) {
  Succeed("sum/0");
  EXPECT_EQ(Send(WorkerLost{2}), "discard map/1@2, run map/1@1");
  EXPECT_EQ(RunToEnd(), "sum/1");
  EXPECT_TRUE(StatusOf(1).ok());
}

TEST_F(MidShuffle, AResultOnTheDriverOutlivesItsWorker) {
  Succeed("sum/1");
  EXPECT_EQ(Send(WorkerLost{2}), "discard map/1@2");
  EXPECT_EQ(Succeed("sum/0"), "accept sum/0@1, job 1 ok");
}

TEST_F(MidShuffle, ARerunIsCancelledWhenTheReadersFinishWithoutIt) {
  Succeed("sum/1");
  Join(1);
  EXPECT_EQ(Send(WorkerLost{2}), "discard map/1@2, run map/1@3");
  EXPECT_EQ(Succeed("sum/0"), "accept sum/0@1, cancel map/1@3, job 1 ok");
  RunToEnd();
}

TEST_F(MidShuffle, OutputsLostWithoutTheirWorkerAreRecomputedOnce) {
  Succeed("sum/1");
  const OutputsLost lost{.outputs = {Attempt("map/1")}};
  EXPECT_EQ(Send(lost), "discard map/1@2, run map/1@2");
  Succeed("map/1");
  EXPECT_EQ(Send(lost), "");
  EXPECT_EQ(RunToEnd(), "");
}

TEST_F(MidShuffle, ABystanderLeavingChangesNothing) {
  Join(1);
  EXPECT_EQ(Send(WorkerLost{3}), "");
  EXPECT_EQ(Send(WorkerLost{3}), "");
  EXPECT_EQ(RunToEnd(), "");
}

TEST_F(MidShuffle, SuccessFromALostWorkerIsIgnoredButItsSuccessorCounts) {
  Send(WorkerLost{2});
  EXPECT_EQ(Succeed("sum/1@2"), "");
  EXPECT_EQ(Join(1), "run map/1@3");
  EXPECT_EQ(Succeed("map/1@3"), "accept map/1@3, run sum/1@3");
  RunToEnd();
}

TEST_F(MidShuffle, ALateReportOfARepairedLossRerunsOnlyTheReporter) {
  Join(1);
  EXPECT_EQ(FailToRead("sum/0", "map/0"), "discard map/0@1, run map/0@3");
  EXPECT_EQ(Succeed("map/0"), "accept map/0@3, run sum/0@1");
  EXPECT_EQ(FailToRead("sum/1", "map/0"), "run sum/1@2");
  EXPECT_EQ(RunToEnd(), "");
}

TEST_F(MidShuffle, CancellingDuringRecoveryStopsOldAndNewAttempts) {
  Join(1);
  FailToRead("sum/0", "map/0");
  EXPECT_EQ(Cancel(1), "job 1 failed, cancel map/0@3, cancel sum/1@2");
  EXPECT_EQ(FailToRead("sum/1", "map/1"), "");
  EXPECT_EQ(Succeed("map/0"), "discard map/0@3");
}

TEST_F(MidShuffle, FourFailedRoundsAbortWithTheCauseAndTheNextJobStartsAfresh) {
  Succeed("sum/1");
  FailRounds(3);
  EXPECT_EQ(FailToRead("sum/0", "map/0"), "discard map/0@2, job 1 failed");
  EXPECT_EQ(StatusOf(1),
            absl::DataLossError("the task's input could not be read in 4 rounds, although it was "
                                "recomputed; check the workers' disks and the network between "
                                "them: bad block"));
  EXPECT_EQ(CulpritOf(1), "sum/0");

  Submit({"sum"});
  Succeed("map/0");
  FailRounds(3);
  EXPECT_EQ(Succeed("sum/0"), "accept sum/0@1, job 2 ok");
}

TEST_F(MidShuffle, AFetchFailureThatNamesNothingCountsAgainstTheTask) {
  Succeed("sum/1");
  for (int i = 0; i < 3; ++i) {
    Send(FetchFailed{.attempt = Attempt("sum/0"), .error = absl::UnavailableError("reset")});
  }
  EXPECT_EQ(StatusOf(1), absl::UnavailableError("after 3 attempts: reset"));
}

using Recovery = Story;

TEST_F(Recovery, ItWalksBackThroughShufflesAndStopsAtWhatSurvives) {
  Join(1);
  Declare("source", {});
  Declare("cache", {.parents = {"source"}});
  Declare("first", {.parents = {"cache"}});
  Declare("second", {.parents = {"first"}});
  Submit({"cache"});
  RunToEnd();
  Send(StageEvicted{Id("source")});
  Send(WorkerDraining{1});
  Join(1);
  Submit({"second"});
  RunToEnd();
  EXPECT_EQ(Send(WorkerLost{2}), "discard first/0@2, discard second/0@2");
  Join(1);
  EXPECT_EQ(Submit({"second"}), "run first/0@3");
  EXPECT_EQ(RunToEnd(), "second/0");
}

TEST_F(Recovery, AChildStartsOnceWhenOldAndNewAttemptsHaveAllFinished) {
  Join(3);
  Declare("map", {});
  Declare("middle", {.tasks = 2, .parents = {"map"}});
  Declare("sum", {.parents = {"middle"}});
  Submit({"sum"});
  Succeed("map/0");
  EXPECT_EQ(Send(WorkerLost{1}), "discard map/0@1, run map/0@3");
  EXPECT_EQ(Succeed("map/0"), "accept map/0@3, run middle/0@3");
  EXPECT_EQ(Succeed("middle/0"), "accept middle/0@3");
  EXPECT_EQ(Succeed("middle/1"), "accept middle/1@2, run sum/0@2");
  EXPECT_EQ(RunToEnd(), "");
}

TEST_F(Recovery, ACrowdOfReportsAboutOneLossIsOneRound) {
  Join(1, 10);
  Declare("map", {});
  Declare("sum", {.tasks = 10, .parents = {"map"}});
  Submit({"sum"});
  Succeed("map/0");
  EXPECT_EQ(FailToRead("sum/0", "map/0"), "discard map/0@1, run map/0@1");
  for (int i = 1; i < 10; ++i) EXPECT_EQ(FailToRead("sum/" + std::to_string(i), "map/0"), "");
  RunToEnd();
  EXPECT_TRUE(StatusOf(1).ok());
}

TEST_F(Recovery, DamagedOutputsFoundOneAfterTheOtherAreOneRound) {
  Join(1, 10);
  Declare("map", {.tasks = 10});
  Declare("sum", {.parents = {"map"}});
  Submit({"map"});
  RunToEnd();
  Submit({"sum"});
  for (int i = 0; i < 10; ++i) {
    const std::string map = "map/" + std::to_string(i);
    FailToRead("sum/0", map);
    Succeed(map);
  }
  EXPECT_EQ(Succeed("sum/0"), "accept sum/0@1, job 2 ok");
}

TEST_F(Recovery, ARoundThatAWorkersDeathExplainsIsNotCounted) {
  Declare("map", {});
  Declare("sum", {.parents = {"map"}});
  Submit({"sum"});
  Join(1);
  for (WorkerId holder = 1; holder <= 8; ++holder) {
    Send(WorkerDraining{holder});
    Join(1);
    Succeed("map/0");
    FailToRead("sum/0", "map/0");
    Send(WorkerLost{holder});
  }
  RunToEnd();
  EXPECT_TRUE(StatusOf(1).ok());
}

TEST_F(Recovery, StagesDoNotShareTheirRounds) {
  Join(1);
  Declare("a", {});
  Declare("b", {.parents = {"a"}});
  Declare("c", {.parents = {"b"}});
  Submit({"c"});
  Succeed("a/0");
  // Each run of b fails three rounds, so its success must clear the count as well.
  for (int round_of_c = 0; round_of_c < 3; ++round_of_c) {
    for (int round_of_b = 0; round_of_b < 3; ++round_of_b) {
      FailToRead("b/0", "a/0");
      Succeed("a/0");
    }
    Succeed("b/0");
    FailToRead("c/0", "b/0");
  }
  RunToEnd();
  EXPECT_TRUE(StatusOf(1).ok());
}

using Retries = Story;

TEST_F(Retries, AFailingTaskTriesThreeWorkersThenFailsTheJobWithItsLastError) {
  Join(3, 2);
  Declare("map", {});
  Submit({"map"});
  EXPECT_EQ(Fail("map/0"), "run map/0@2");
  EXPECT_EQ(Fail("map/0"), "run map/0@3");
  absl::Status last = absl::OutOfRangeError("no such column");
  last.SetPayload("stack", absl::Cord("main"));
  EXPECT_EQ(Fail("map/0", Blame::kTask, last), "job 1 failed");
  EXPECT_EQ(StatusOf(1).code(), last.code());
  EXPECT_EQ(StatusOf(1).message(), "after 3 attempts: no such column");
  EXPECT_TRUE(StatusOf(1).GetPayload("stack").has_value());
  EXPECT_EQ(CulpritOf(1), "map/0");

  Submit({"map"});
  Fail("map/0");
  Fail("map/0");
  EXPECT_EQ(Succeed("map/0"), "accept map/0@3, job 2 ok");
}

TEST_F(Retries, ARetryWaitsForAnotherWorkerOnlyWhileThereIsOne) {
  Join(2);
  Declare("map", {.tasks = 2});
  Submit({"map"});
  EXPECT_EQ(Fail("map/0"), "");
  EXPECT_EQ(Send(WorkerDraining{2}), "run map/0@1");
  RunToEnd();
}

TEST_F(Retries, FailuresThatAreNobodysFaultAreNotCounted) {
  Join(2);
  Declare("map", {});
  Submit({"map"});
  for (int i = 0; i < 10; ++i) EXPECT_EQ(Fail("map/0", Blame::kNobody), "run map/0@1");
  RunToEnd();
}

TEST_F(Retries, ATaskThatKillsItsWorkersIsToldFromItsNeighbourAndFailsItsJob) {
  Declare("innocent", {});
  Declare("killer", {});
  Submit({"innocent"});
  Submit({"killer"});
  for (WorkerId worker = 1; worker <= 2; ++worker) {
    Join(1, 2);
    Send(WorkerLost{worker});
  }
  EXPECT_EQ(Join(1, 2), "run innocent/0@3");
  EXPECT_EQ(Succeed("innocent/0"), "accept innocent/0@3, job 1 ok, run killer/0@3");
  for (WorkerId worker = 3; worker <= 5; ++worker) {
    Send(WorkerLost{worker});
    Join(1, 2);
  }
  EXPECT_EQ(Send(WorkerLost{6}), "job 2 failed");
  EXPECT_TRUE(StatusOf(2).message().starts_with("a worker was lost 6 times")) << StatusOf(2);
  EXPECT_EQ(CulpritOf(2), "killer/0");
}

TEST_F(Retries, ManyLossesUnderDifferentTasksDoNotFailTheJob) {
  Declare("map", {.tasks = 20, .to_driver = true});
  Submit({"map"});
  for (WorkerId worker = 1; worker <= 20; ++worker) {
    Join(1);
    Succeed("map/" + std::to_string(worker - 1));
    Send(WorkerLost{worker});
  }
  EXPECT_TRUE(StatusOf(1).ok());
}

}  // namespace
}  // namespace weir::scheduler
