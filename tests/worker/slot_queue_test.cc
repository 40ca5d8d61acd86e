#include "worker/slot_queue.h"

#include <algorithm>
#include <optional>
#include <random>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace weir {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

std::vector<AttemptId> PopAll(SlotQueue& queue) {
  std::vector<AttemptId> attempts;
  while (const std::optional<Work> work = queue.Pop()) attempts.push_back(work->attempt);
  return attempts;
}

TEST(SlotQueueTest, ALateSessionGetsTheFreedSlotsUntilItIsLevel) {
  SlotQueue queue(4);
  for (AttemptId attempt = 10; attempt < 20; ++attempt) queue.Push({1, attempt});
  EXPECT_THAT(PopAll(queue), ElementsAre(10, 11, 12, 13));
  for (AttemptId attempt = 20; attempt < 30; ++attempt) queue.Push({2, attempt});
  queue.Finish(1, 10);
  queue.Finish(1, 11);
  EXPECT_THAT(PopAll(queue), ElementsAre(20, 21));
  queue.Finish(1, 12);
  EXPECT_THAT(PopAll(queue), ElementsAre(14));
}

TEST(SlotQueueTest, AnUpdateNeedsNoSlotButKeepsItsPlace) {
  SlotQueue queue(1);
  for (const AttemptId attempt : {1, 0, 2, 0, 3, 0}) queue.Push({1, attempt});
  EXPECT_THAT(PopAll(queue), ElementsAre(1, 0));
  EXPECT_FALSE(queue.Withdraw(1, 1));
  EXPECT_TRUE(queue.Withdraw(1, 2));
  EXPECT_THAT(PopAll(queue), ElementsAre(0));
  EXPECT_THAT(queue.WithdrawAll(1), ElementsAre(3));
  EXPECT_THAT(PopAll(queue), ElementsAre(0));
}

TEST(SlotQueueTest, ClearingFreesEachSlotOnce) {
  SlotQueue queue(1);
  for (const Work& work : {Work{1, 1}, Work{1, 2}, Work{2, 3}, Work{2, 4}}) queue.Push(work);
  EXPECT_THAT(PopAll(queue), ElementsAre(1));
  queue.Clear(1);
  EXPECT_THAT(PopAll(queue), ElementsAre(3));
  queue.Finish(1, 1);
  EXPECT_THAT(PopAll(queue), IsEmpty());
}

TEST(SlotQueueTest, AgreesWithAPlainModel) {
  constexpr size_t kSlots = 5;
  std::mt19937 random(1);
  SlotQueue queue(kSlots);
  std::vector<Work> waiting;
  std::vector<Work> running;
  const auto load = [&](const Work& work) {
    return std::ranges::count(running, work.session, &Work::session);
  };
  for (AttemptId attempt = 1; attempt < 5000; ++attempt) {
    if (running.empty() || random() % 2 == 0) {
      queue.Push(waiting.emplace_back(random() % 3, attempt));
    } else {
      const auto done = running.begin() + random() % running.size();
      queue.Finish(done->session, done->attempt);
      running.erase(done);
    }
    std::vector<AttemptId> expected;
    while (running.size() < kSlots && !waiting.empty()) {
      const auto next = std::ranges::min_element(waiting, {}, load);
      expected.push_back(next->attempt);
      running.push_back(*next);
      waiting.erase(next);
    }
    ASSERT_EQ(PopAll(queue), expected);
  }
}

}  // namespace
}  // namespace weir
