// Times the scheduler alone on a 10,000 x 10,000 shuffle over 1,000 workers. Prints one JSON line.

#include <sys/resource.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <deque>
#include <optional>
#include <variant>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/time/time.h"
#include "engine/scheduler/events.h"
#include "engine/scheduler/scheduler.h"

namespace weir::scheduler {
namespace {

constexpr WorkerId kWorkers = 1000;
constexpr int kSlots = 4;
constexpr uint32_t kTasks = 10'000;
constexpr StageId kMap = 0;
constexpr StageId kReduce = 1;

// Each reducer prefers some map's worker, which is more work to place than no preference.
StagePlanned PlanOf(StageId stage) {
  StagePlanned plan{.stage = stage, .near = std::vector<std::optional<TaskRef>>(kTasks)};
  for (uint32_t task = 0; stage == kReduce && task < kTasks; ++task) {
    plan.near[task] = TaskRef{.stage = kMap, .task = task * task % kTasks};
  }
  return plan;
}

// Every attempt succeeds, in the order of launch. Returns their number, or nothing on a failure.
std::optional<int64_t> RunShuffle() {
  std::deque<Event> events;
  for (WorkerId worker = 0; worker < kWorkers; ++worker) {
    events.emplace_back(WorkerJoined{.worker = worker, .slots = kSlots});
  }
  events.emplace_back(StageDeclared{.stage = kMap});
  events.emplace_back(StageDeclared{.stage = kReduce, .parents = {kMap}});
  events.emplace_back(JobSubmitted{.job = 0, .targets = {kReduce}});

  Scheduler scheduler;
  absl::Time now = absl::UnixEpoch();
  int64_t launches = 0;
  for (int64_t step = 1; !events.empty(); ++step) {
    now += absl::Milliseconds(1);
    if (step % 50 == 0) events.emplace_front(Tick{});
    const std::vector<Command> commands = scheduler.Handle(events.front(), now);
    events.pop_front();
    for (const Command& command : commands) {
      if (const auto* plan = std::get_if<PlanStage>(&command)) {
        events.emplace_back(PlanOf(plan->stage));
      } else if (const auto* launch = std::get_if<LaunchAttempt>(&command)) {
        events.emplace_back(AttemptSucceeded{.attempt = launch->attempt, .checksum = 0});
        ++launches;
      } else if (const auto* finish = std::get_if<FinishJob>(&command)) {
        return finish->status.ok() ? std::optional(launches) : std::nullopt;
      }
    }
  }
  return std::nullopt;
}

int Main() {
  const auto start = std::chrono::steady_clock::now();
  const std::optional<int64_t> attempts = RunShuffle();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  if (!attempts.has_value()) {
    absl::FPrintF(stderr, "the shuffle did not finish\n");
    return 1;
  }
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  absl::PrintF(R"({"workers": %d, "tasks": %d, "attempts": %d, "seconds": %.4f, )"
               R"("tasks_per_second": %.0f, "peak_rss_mib": %.1f})"
               "\n",
               kWorkers, 2 * kTasks, *attempts, elapsed.count(), 2 * kTasks / elapsed.count(),
               static_cast<double>(usage.ru_maxrss) / 1024);
  return 0;
}

}  // namespace
}  // namespace weir::scheduler

int main() { return weir::scheduler::Main(); }
