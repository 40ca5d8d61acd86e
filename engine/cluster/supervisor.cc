#include "engine/cluster/supervisor.h"

#include <memory>

#include "absl/strings/str_cat.h"
#include "engine/cluster/messages.h"
#include "engine/rpc/protocol.h"
#include "serde/status.h"

namespace weir {
namespace {

// How long an executor may take to flush its standard output and leave.
constexpr absl::Duration kExitGrace = absl::Seconds(1);

}  // namespace

Supervisor::Supervisor(std::string binary, wire::Start start, SupervisorListener* listener,
                       ExecutorLog::Echo echo)
    : command_{.binary = std::move(binary),
               .argv = {start.invocation().argv().begin(), start.invocation().argv().end()},
               .library_folder = start.on_worker().library_folder()},
      start_(std::move(start)),
      listener_(listener),
      echo_(std::move(echo)),
      thread_([this] { Supervise(); }) {}

void Supervisor::Start() {
  const absl::MutexLock lock(mu_);
  wanted_ = true;
}

void Supervisor::Update(uint32_t generation, Payload update) {
  const absl::MutexLock lock(mu_);
  if (generation == generation_) Send(UpdateMessage(generation), std::move(update));
}

void Supervisor::Run(uint32_t generation, AttemptId attempt, Payload task) {
  const absl::MutexLock lock(mu_);
  if (generation != generation_) return;
  wanted_ = true;
  Send(RunMessage(generation, attempt), std::move(task));
}

void Supervisor::Cancel(uint32_t generation, AttemptId attempt) {
  const absl::MutexLock lock(mu_);
  if (generation == generation_) Send(CancelMessage(generation, attempt));
}

void Supervisor::LimitHeldMemory(int64_t bytes) {
  const absl::MutexLock lock(mu_);
  memory_limit_.emplace().mutable_limit_held_memory()->set_bytes(bytes);
  if (link_ != nullptr) link_->Send(*memory_limit_);
}

absl::Status Supervisor::Persist(absl::Span<const AttemptId> outputs) {
  const absl::MutexLock lock(mu_);
  if (link_ == nullptr) return absl::OkStatus();
  const uint64_t request = ++last_request_;
  wire::Message message;
  message.mutable_persist()->set_request(request);
  message.mutable_persist()->mutable_outputs()->Assign(outputs.begin(), outputs.end());
  link_->Send(message);

  const auto settled = [&, generation = generation_]() ABSL_SHARED_LOCKS_REQUIRED(mu_) {
    return persisted_.contains(request) || generation_ != generation;
  };
  mu_.Await(absl::Condition(&settled));
  const auto answer = persisted_.extract(request);
  return answer.empty() ? absl::OkStatus() : answer.mapped();
}

void Supervisor::Stop() {
  if (!thread_.joinable()) return;
  {
    const absl::MutexLock lock(mu_);
    stopping_ = true;
    if (link_ != nullptr && loaded_) {
      link_->SendClose();
      const auto gone = [this]() ABSL_SHARED_LOCKS_REQUIRED(mu_) { return link_ == nullptr; };
      mu_.AwaitWithTimeout(absl::Condition(&gone), kExitGrace);
    }
    if (link_ != nullptr) link_->Cancel();
  }
  thread_.join();
}

void Supervisor::Send(const wire::Message& message, Payload payload) {
  if (link_ != nullptr) {
    link_->Send(message, std::move(payload));
  } else {
    backlog_.emplace_back(message, std::move(payload));
  }
}

void Supervisor::Supervise() {
  const auto has_work = [this]() ABSL_SHARED_LOCKS_REQUIRED(mu_) { return wanted_ || stopping_; };
  while (true) {
    if (const absl::MutexLock lock(mu_, absl::Condition(&has_work)); stopping_) return;
    ExecutorEnd end = RunGeneration();
    PassOnLog();
    log_ = nullptr;
    {
      const absl::MutexLock lock(mu_);
      ++generation_;
      wanted_ = loaded_ = false;
      backlog_.clear();
      if (stopping_) return;
    }
    listener_->ExecutorDied(std::move(end));
  }
}

ExecutorEnd Supervisor::RunGeneration() {
  ExecutorCommand command = command_;
  if (echo_ != nullptr) {
    absl::StatusOr<std::unique_ptr<ExecutorLog>> log = ExecutorLog::Open(echo_);
    if (!log.ok()) return {.report = std::string(log.status().message())};
    log_ = *std::move(log);
    command.standard_error = log_->descriptor();
  }
  const absl::StatusOr<std::unique_ptr<ExecutorProcess>> process = ExecutorProcess::Spawn(command);
  if (!process.ok()) return {.report = std::string(process.status().message())};

  Link link((*process)->stream());
  {
    const absl::MutexLock lock(mu_);
    if (stopping_) return (*process)->Reap();
    link_ = &link;
    wire::Message start;
    *start.mutable_start() = start_;
    link.Send(start);
    if (memory_limit_.has_value()) link.Send(*memory_limit_);
    for (auto& [message, payload] : std::exchange(backlog_, {})) {
      link.Send(message, std::move(payload));
    }
  }
  const absl::Status cause = Relay(link);
  {
    const absl::MutexLock lock(mu_);
    link_ = nullptr;
  }
  ExecutorEnd end = (*process)->Reap();
  link.Cancel();
  if (absl::IsDeadlineExceeded(cause) && end.culprit == 0) {
    end.report = absl::StrCat("the executor froze: ", cause.message());
  }
  return end;
}

void Supervisor::PassOnLog() {
  if (log_ == nullptr) return;
  if (const std::string news = log_->TakeNews(); !news.empty()) listener_->ExecutorLogged(news);
}

absl::Status Supervisor::Relay(Link& link) {
  // Loading may take any time. An embedded executor may be in a debugger, or stopped by Ctrl-Z.
  absl::Duration silence_limit = absl::InfiniteDuration();
  while (true) {
    WEIR_ASSIGN_OR_RETURN(Packet packet, link.Receive(silence_limit));
    const wire::Message& message = packet.message;
    if (message.has_task_done()) {
      const wire::TaskDone& done = message.task_done();
      PassOnLog();
      if (done.has_failure()) listener_->TaskFailed(done.attempt(), done.failure());
      listener_->TaskDone(done.attempt(), std::move(packet.payload));
    } else if (message.has_persisted()) {
      const absl::MutexLock lock(mu_);
      persisted_[message.persisted().request()] =
          absl::Status(static_cast<absl::StatusCode>(message.persisted().code()), packet.payload);
    } else if (message.has_started()) {
      if (start_.has_on_worker()) silence_limit = kSilenceLimit;
      {
        const absl::MutexLock lock(mu_);
        loaded_ = true;
      }
      listener_->ExecutorStarted();
    } else {
      return UnexpectedMessage(message);
    }
  }
}

}  // namespace weir
