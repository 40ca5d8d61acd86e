#include "engine/driver/history.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

namespace weir {
namespace {

// The timeline is cut back to this many spans each time that as many have been added.
constexpr size_t kKeptSpans = 2500;
constexpr size_t kMostLostWorkers = 50;
constexpr size_t kMostFailures = 100;
constexpr size_t kFirstFailures = 20;  // They often explain the rest, so they stay.
constexpr size_t kMostMessageBytes = size_t{8} << 10;
constexpr size_t kWorkerLogBytes = size_t{16} << 10;
constexpr size_t kFailureLogBytes = size_t{4} << 10;

constexpr std::string_view kRunning = "running";
constexpr std::array<std::string_view, 4> kEndings = {"done", "failed", "cancelled", "lost"};

// At most `bytes` from the end of `text`, from the start of a line if there is one.
std::string_view LastLines(std::string_view text, size_t bytes) {
  if (text.size() <= bytes) return text;
  text.remove_prefix(text.size() - bytes);
  return text.substr(text.substr(0, bytes - 1).find('\n') + 1);
}

// Joins neighbours of one stage that both succeeded, and together last no longer than `seconds`.
void Merge(std::vector<Report::Span>& spans, double seconds) {
  std::vector<Report::Span> merged;
  for (Report::Span& span : spans) {
    Report::Span* last = merged.empty() ? nullptr : &merged.back();
    if (last != nullptr && last->stage == span.stage && last->outcome == kEndings[0] &&
        span.outcome == kEndings[0] && span.end - last->start <= seconds) {
      last->end = span.end;
      last->tasks += span.tasks;
    } else {
      merged.push_back(std::move(span));
    }
  }
  spans = std::move(merged);
}

}  // namespace

void History::Joined(WorkerId worker, const WorkerInfo& info) {
  workers_[worker] = {.worker = worker,
                      .address = info.address,
                      .slots = info.slots,
                      .memory = info.memory,
                      .state = "ready"};
}

void History::Draining(WorkerId worker) { workers_.at(worker).state = "draining"; }

void History::Lost(WorkerId worker, std::string_view cause) {
  LoseAttemptsOn(worker);
  Add({.worker = worker}, cause);
  workers_.at(worker).state = "lost";
  const auto is_lost = [](const auto& entry) { return entry.second.state == "lost"; };
  if (std::cmp_greater(std::ranges::count_if(workers_, is_lost), kMostLostWorkers)) {
    workers_.erase(std::ranges::find_if(workers_, is_lost));
  }
}

void History::Logged(WorkerId worker, std::string_view text) {
  std::string& log = workers_.at(worker).log;
  log += text;
  log.erase(0, log.size() - LastLines(log, kWorkerLogBytes).size());
}

void History::Launched(AttemptId attempt, scheduler::TaskRef task, WorkerId worker) {
  if (++new_spans_ > kKeptSpans) Coarsen();
  auto& slots = workers_.at(worker).timeline;
  const auto is_free = [](const auto& spans) {
    return spans.empty() || spans.back().outcome != kRunning;
  };
  const size_t slot = std::ranges::find_if(slots, is_free) - slots.begin();
  if (slot == slots.size()) slots.emplace_back();
  slots[slot].push_back(
      {.start = Now(), .stage = task.stage, .task = task.task, .outcome = std::string(kRunning)});
  running_[attempt] = {worker, slot};
}

void History::Ended(AttemptId attempt, Ending ending) {
  const auto ended = running_.extract(attempt);
  if (ended.empty()) return;
  Report::Span& span = SpanOf(ended.mapped());
  span.end = Now();
  span.outcome = kEndings[std::to_underlying(ending)];
  if (ending == Ending::kDone) ++workers_.at(ended.mapped().worker).finished_tasks;
}

void History::Failed(AttemptId attempt, std::string_view message) {
  const Running& running = running_.at(attempt);
  const Report::Span& span = SpanOf(running);
  Add({.worker = running.worker, .stage = span.stage, .task = span.task}, message);
  Ended(attempt, Ending::kFailed);
}

void History::ExecutorDied(WorkerId worker, AttemptId culprit, std::string_view report) {
  if (running_.contains(culprit)) {
    Failed(culprit, report);
  } else {
    Add({.worker = worker}, report);
  }
  LoseAttemptsOn(worker);
}

void History::Note(std::string_view message) { Add({}, message); }

void History::AddTo(Report& report) const {
  report.history = {
      .seconds = Now(), .failures = failures_, .forgotten_failures = forgotten_failures_};
  absl::flat_hash_map<StageId, int64_t> running_tasks;
  for (const auto& [id, worker] : workers_) {
    for (std::vector<Report::Span>& spans : report.history.workers.emplace_back(worker).timeline) {
      if (spans.empty() || spans.back().outcome != kRunning) continue;
      spans.back().end = report.history.seconds;
      ++running_tasks[spans.back().stage];
    }
  }
  for (Report::StageEntry& stage : report.stages) {
    stage.details.running_tasks = running_tasks[stage.stage];
  }
}

// In whole microseconds, which keeps the JSON short.
double History::Now() const {
  const std::chrono::duration<double, std::micro> time = std::chrono::steady_clock::now() - start_;
  return std::round(time.count()) / 1e6;
}

Report::Span& History::SpanOf(const Running& attempt) {
  return workers_.at(attempt.worker).timeline[attempt.slot].back();
}

void History::LoseAttemptsOn(WorkerId worker) {
  std::vector<AttemptId> lost;
  for (const auto& [attempt, running] : running_) {
    if (running.worker == worker) lost.push_back(attempt);
  }
  for (const AttemptId attempt : lost) Ended(attempt, Ending::kLost);
}

void History::Add(Report::FailureEntry failure, std::string_view message) {
  failure.time = Now();
  failure.message = message.substr(0, kMostMessageBytes);
  if (failure.worker.has_value()) {
    failure.log = LastLines(workers_.at(*failure.worker).log, kFailureLogBytes);
  }
  if (failures_.size() == kMostFailures) {
    failures_.erase(failures_.begin() + kFirstFailures);
    ++forgotten_failures_;
  }
  failures_.push_back(std::move(failure));
}

// Merges ever longer stretches, so that stragglers keep their own spans for as long as possible. If
// that is not enough, as with very many stages, the oldest spans go.
void History::Coarsen() {
  new_spans_ = 0;
  std::vector<std::vector<Report::Span>*> slots;
  for (auto& [id, worker] : workers_) {
    for (std::vector<Report::Span>& spans : worker.timeline) slots.push_back(&spans);
  }
  std::vector<double> ends;
  const double now = Now();
  for (int halvings = 16; halvings >= 0; --halvings) {
    ends.clear();
    for (std::vector<Report::Span>* spans : slots) {
      Merge(*spans, std::ldexp(now, -halvings));
      for (const Report::Span& span : *spans) ends.push_back(span.end);
    }
    if (ends.size() <= kKeptSpans) return;
  }
  const auto oldest_kept = ends.end() - kKeptSpans;
  std::ranges::nth_element(ends, oldest_kept);
  for (std::vector<Report::Span>* spans : slots) {
    std::erase_if(*spans, [&](const Report::Span& span) {
      return span.outcome != kRunning && span.end < *oldest_kept;
    });
  }
}

}  // namespace weir
