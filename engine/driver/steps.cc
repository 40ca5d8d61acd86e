#include "engine/driver/steps.h"

#include <array>
#include <utility>

#include "absl/time/clock.h"

namespace weir {
namespace {

thread_local std::string_view current_step;

double SecondsSince(int64_t start) {
  return start == 0 ? 0 : static_cast<double>(absl::GetCurrentTimeNanos() - start) / 1e9;
}

}  // namespace

StepScope::StepScope(std::string_view step) : outer_(std::exchange(current_step, step)) {}

StepScope::~StepScope() { current_step = outer_; }

std::string_view StepScope::Current() { return current_step; }

void StepBoard::Show(std::vector<ShownStep> steps) {
  const std::scoped_lock lock(mu_);
  rows_.clear();
  for (ShownStep& step : steps) rows_.push_back({.entry = {.step = std::move(step)}});
}

void StepBoard::Set(int step, StepState state, std::string_view note) {
  constexpr std::array kNames = {"waiting", "running", "ran", "skipped", "failed", "not reached"};
  constexpr size_t kMostNoteBytes = size_t{8} << 10;
  const std::scoped_lock lock(mu_);
  if (std::cmp_greater_equal(step, rows_.size())) return;  // Another pipeline has taken the board.
  Row& row = rows_[step];
  row.entry.state = kNames[std::to_underlying(state)];
  row.entry.note = note.substr(0, kMostNoteBytes);
  row.entry.seconds += SecondsSince(row.running_since);
  row.running_since = state == StepState::kRunning ? absl::GetCurrentTimeNanos() : 0;
}

std::vector<StepBoard::Entry> StepBoard::entries() const {
  const std::scoped_lock lock(mu_);
  std::vector<Entry> entries;
  entries.reserve(rows_.size());
  for (const Row& row : rows_) {
    entries.emplace_back(row.entry).seconds += SecondsSince(row.running_since);
  }
  return entries;
}

}  // namespace weir
