#include "worker/dispatcher.h"

#include <limits>
#include <utility>

#include "engine/cluster/messages.h"
#include "engine/rpc/protocol.h"

namespace weir {
namespace {

// When sessions share the worker, the outputs that they hold in memory get this part of the budget.
constexpr int kHeldMemoryDivisor = 4;

void Refuse(Link& driver, AttemptId attempt) {
  wire::Message message;
  message.mutable_task_refused()->set_attempt(attempt);
  driver.Send(message);
}

}  // namespace

absl::Status Dispatcher::Add(SessionKey session, std::string id, Link* driver,
                             SessionOutputs outputs) {
  const absl::MutexLock lock(mu_);
  if (draining_) return absl::FailedPreconditionError(kWorkerIsDraining);
  for (auto& [key, older] : seats_) {
    if (older.id != id) continue;
    older.id.clear();
    older.driver->Cancel();
  }
  seats_.emplace(session, Seat{std::move(id), driver, std::move(outputs)});
  metrics_.started_sessions.Increment();
  ShareHeldMemory();
  return absl::OkStatus();
}

void Dispatcher::Remove(SessionKey session) {
  const absl::MutexLock lock(mu_);
  seats_.erase(session);
  queue_.Clear(session);
  ShareHeldMemory();
  StartWork();
}

void Dispatcher::Submit(uint32_t generation, Work work) {
  const absl::MutexLock lock(mu_);
  const Seat& seat = seats_.at(work.session);
  if (generation != seat.generation) return;
  if (draining_ && work.attempt != 0) return Refuse(*seat.driver, work.attempt);
  queue_.Push(std::move(work));
  StartWork();
}

void Dispatcher::Cancel(SessionKey session, uint32_t generation, AttemptId attempt) {
  const absl::MutexLock lock(mu_);
  const Seat& seat = seats_.at(session);
  if (generation != seat.generation) return;
  if (queue_.Withdraw(session, attempt)) {
    Refuse(*seat.driver, attempt);
    StartWork();
  } else {
    seat.outputs.executor->Cancel(generation, attempt);
  }
}

void Dispatcher::TaskDone(SessionKey session, AttemptId attempt, Payload outcome) {
  const absl::MutexLock lock(mu_);
  Seat& seat = seats_.at(session);
  if (const auto start = seat.running_since.extract(attempt)) {
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start.mapped();
    metrics_.task_seconds.Observe(time.count());
  }
  seat.driver->Send(TaskDoneMessage(attempt), std::move(outcome));
  queue_.Finish(session, attempt);
  StartWork();
}

void Dispatcher::ExecutorDied(SessionKey session, ExecutorEnd end) {
  const absl::MutexLock lock(mu_);
  Seat& seat = seats_.at(session);
  ++seat.generation;
  seat.running_since.clear();
  wire::Message message;
  message.mutable_executor_died()->set_culprit(end.culprit);
  seat.driver->Send(message, MakePayload(std::move(end.report)));
  queue_.Clear(session);
  StartWork();
}

void Dispatcher::Drain() {
  const absl::MutexLock lock(mu_);
  draining_ = true;
  wire::Message message;
  message.mutable_draining();
  for (const auto& [key, seat] : seats_) {
    seat.driver->Send(message);
    for (const AttemptId attempt : queue_.WithdrawAll(key)) Refuse(*seat.driver, attempt);
  }
  StartWork();
}

std::optional<SessionOutputs> Dispatcher::Find(const std::string& id) const {
  const absl::MutexLock lock(mu_);
  for (const auto& [key, seat] : seats_) {
    if (!id.empty() && seat.id == id) return seat.outputs;
  }
  return std::nullopt;
}

int Dispatcher::sessions() const {
  const absl::MutexLock lock(mu_);
  return static_cast<int>(seats_.size());
}

bool Dispatcher::draining() const {
  const absl::MutexLock lock(mu_);
  return draining_;
}

void Dispatcher::Measure() const {
  const absl::MutexLock lock(mu_);
  size_t running = 0;
  for (const auto& [key, seat] : seats_) running += seat.running_since.size();
  metrics_.draining.Set(draining_ ? 1 : 0);
  metrics_.sessions.Set(static_cast<double>(seats_.size()));
  metrics_.running_tasks.Set(static_cast<double>(running));
  metrics_.waiting_tasks.Set(static_cast<double>(queue_.waiting_tasks()));
}

void Dispatcher::StartWork() {
  while (std::optional<Work> work = queue_.Pop()) {
    Seat& seat = seats_.at(work->session);
    if (work->attempt == 0) {
      seat.outputs.executor->Update(seat.generation, std::move(work->payload));
    } else {
      seat.running_since[work->attempt] = std::chrono::steady_clock::now();
      seat.outputs.executor->Run(seat.generation, work->attempt, std::move(work->payload));
    }
  }
}

void Dispatcher::ShareHeldMemory() {
  const int64_t count = std::ssize(seats_);
  const int64_t limit =
      count > 1 ? memory_ / kHeldMemoryDivisor / count : std::numeric_limits<int64_t>::max();
  for (const auto& [key, seat] : seats_) seat.outputs.executor->LimitHeldMemory(limit);
}

}  // namespace weir
