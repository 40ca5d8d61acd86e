#include "worker/slot_queue.h"

#include <utility>

namespace weir {

void SlotQueue::Push(Work work) {
  Line& line = lines_[work.session];
  line.waiting.push_back({arrivals_++, std::move(work)});
}

std::optional<Work> SlotQueue::Pop() {
  const auto rank = [](const Line& line) {
    return std::pair(line.running.size(), line.waiting.front().arrival);
  };
  Line* best = nullptr;
  for (auto& [session, line] : lines_) {
    if (line.waiting.empty()) continue;
    if (line.waiting.front().work.attempt == 0) {
      best = &line;
      break;
    }
    if (free_slots_ > 0 && (best == nullptr || rank(line) < rank(*best))) best = &line;
  }
  if (best == nullptr) return std::nullopt;

  Work work = std::move(best->waiting.front().work);
  best->waiting.pop_front();
  if (work.attempt != 0 && best->running.insert(work.attempt).second) --free_slots_;
  return work;
}

void SlotQueue::Finish(SessionKey session, AttemptId attempt) {
  if (const auto line = lines_.find(session); line != lines_.end()) {
    free_slots_ += static_cast<int>(line->second.running.erase(attempt));
  }
}

bool SlotQueue::Withdraw(SessionKey session, AttemptId attempt) {
  const auto line = lines_.find(session);
  const auto is_it = [&](const Waiting& waiting) { return waiting.work.attempt == attempt; };
  return attempt != 0 && line != lines_.end() && std::erase_if(line->second.waiting, is_it) > 0;
}

std::vector<AttemptId> SlotQueue::WithdrawAll(SessionKey session) {
  std::vector<AttemptId> attempts;
  if (const auto line = lines_.find(session); line != lines_.end()) {
    std::erase_if(line->second.waiting, [&](const Waiting& waiting) {
      if (waiting.work.attempt != 0) attempts.push_back(waiting.work.attempt);
      return waiting.work.attempt != 0;
    });
  }
  return attempts;
}

void SlotQueue::Clear(SessionKey session) {
  if (const auto line = lines_.find(session); line != lines_.end()) {
    free_slots_ += static_cast<int>(line->second.running.size());
    lines_.erase(line);
  }
}

int64_t SlotQueue::waiting_tasks() const {
  int64_t tasks = 0;
  for (const auto& [session, line] : lines_) {
    for (const Waiting& waiting : line.waiting) tasks += waiting.work.attempt != 0 ? 1 : 0;
  }
  return tasks;
}

}  // namespace weir
