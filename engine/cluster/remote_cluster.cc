#include "engine/cluster/remote_cluster.h"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <thread>
#include <utility>

#include "absl/base/thread_annotations.h"
#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/log/globals.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/synchronization/mutex.h"
#include "absl/synchronization/notification.h"
#include "absl/time/clock.h"
#include "engine/cluster/messages.h"
#include "engine/cluster/program.h"
#include "engine/cluster/worker_connection.h"
#include "engine/cluster/worker_name.h"
#include "engine/rpc/credentials.h"
#include "engine/rpc/protocol.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr absl::Duration kRedialInterval = absl::Milliseconds(500);
// For an address that has answered with another cluster's certificate, or the like.
constexpr absl::Duration kUnusableInterval = absl::Seconds(10);
// Each return of a worker that is still cut off costs the job a timeout and some work.
constexpr absl::Duration kDismissalTime = absl::Minutes(5);
// Workers that take longer to clean up finish that by themselves.
constexpr absl::Duration kCloseLimit = absl::Seconds(3);

// One try at one address, which lasts as long as the session that it opens.
struct Dial {
  std::unique_ptr<WorkerConnection> connection;  // Null once the dial has ended.
  std::string instance;                          // Who answered, if anyone has.
  std::optional<absl::Status> outcome;           // Set once the worker has joined, or will not.
  absl::Time redial_after = absl::InfinitePast();
  std::jthread thread;
};

absl::Status CannotUse(const std::string& worker, const absl::Status& cause) {
  return Annotate(cause, absl::StrCat("cannot use worker ", worker));
}

// Whether a failure only says that a worker is not there, or is on its way out.
bool IsAbsence(const absl::Status& failure) {
  return absl::IsUnavailable(failure) || absl::IsCancelled(failure) ||
         absl::IsDeadlineExceeded(failure) || failure.message().ends_with(kWorkerIsDraining);
}

// How long the start waits for absent workers. A name server may cache that a name has none.
absl::StatusOr<absl::Duration> ConnectTime() {
  const char* text = std::getenv("WEIR_CONNECT_SECONDS");
  uint32_t seconds = 0;
  if (text == nullptr || *text == '\0' || absl::SimpleAtoi(text, &seconds)) {
    return absl::Seconds(seconds);
  }
  return absl::InvalidArgumentError(
      absl::StrCat("WEIR_CONNECT_SECONDS=", text, ": expected a whole number"));
}

class RemoteCluster final : public Cluster {
 public:
  RemoteCluster(std::vector<WorkerName> names, Credentials credentials,
                std::unique_ptr<Program> program, ClusterListener* listener)
      : names_(std::move(names)),
        credentials_(std::move(credentials)),
        program_(std::move(program)),
        listener_(listener) {}

  ~RemoteCluster() override {
    closing_.Notify();
    if (redialler_.joinable()) redialler_.join();
    std::vector<std::jthread> threads;  // Joined once the lock is released.
    const absl::MutexLock lock(mu_);
    for (const auto& [worker, dial] : joined_) dial->connection->link().SendClose();
    const auto closed = [this]() ABSL_SHARED_LOCKS_REQUIRED(mu_) { return joined_.empty(); };
    mu_.AwaitWithTimeout(absl::Condition(&closed), kCloseLimit);
    for (const auto& [address, dial] : dials_) {
      if (dial->connection != nullptr) dial->connection->link().Cancel();
      threads.push_back(std::move(dial->thread));
    }
  }

  absl::Status Start(const std::vector<std::string>& entries, absl::Time deadline) {
    // Unless the program has set up logging, gRPC's notes on a failed dial precede our own error.
    const absl::Cleanup restore = [level = absl::MinLogLevel()] { absl::SetMinLogLevel(level); };
    absl::SetMinLogLevel(std::max(absl::MinLogLevel(), absl::LogSeverityAtLeast::kWarning));
    for (absl::Status failure = DialEveryName(); !failure.ok(); failure = DialEveryName()) {
      if (!IsAbsence(failure) || absl::Now() >= deadline) return failure;
      absl::SleepFor(kRedialInterval);
      WEIR_ASSIGN_OR_RETURN(names_, WorkerName::Parse(entries));
      const absl::MutexLock lock(mu_);
      ForgetEndedDials();
    }
    redialler_ = std::thread([this] { Redial(); });
    return absl::OkStatus();
  }

  void Update(WorkerId worker, uint32_t generation, Payload update) override {
    Send(worker, UpdateMessage(generation), std::move(update));
  }
  void Run(WorkerId worker, uint32_t generation, AttemptId attempt, std::string task) override {
    Send(worker, RunMessage(generation, attempt), MakePayload(std::move(task)));
  }
  void Cancel(WorkerId worker, uint32_t generation, AttemptId attempt) override {
    Send(worker, CancelMessage(generation, attempt), nullptr);
  }

  void Dismiss(WorkerId worker) override {
    const absl::MutexLock lock(mu_);
    if (const auto found = joined_.find(worker); found != joined_.end()) {
      dismissed_until_[found->second->instance] = absl::Now() + kDismissalTime;
      found->second->connection->link().Cancel();
    }
  }

 private:
  void Send(WorkerId worker, const wire::Message& message, Payload payload) {
    const absl::MutexLock lock(mu_);
    if (const auto found = joined_.find(worker); found != joined_.end()) {
      found->second->connection->link().Send(message, std::move(payload));
    }
  }

  // Succeeds if each name has a worker that has joined.
  absl::Status DialEveryName() {
    for (WorkerName& name : names_) {
      if (const absl::Status resolved = name.AwaitAddresses(); !resolved.ok()) {
        return absl::UnavailableError(resolved.message());
      }
      DialNewAddresses(name);
    }
    const auto decided = [&]() ABSL_SHARED_LOCKS_REQUIRED(mu_) {
      const auto is_settled = [](const auto& entry) { return entry.second->outcome.has_value(); };
      return std::ranges::all_of(dials_, is_settled) || !FirstFailure().ok();
    };
    const absl::MutexLock lock(mu_, absl::Condition(&decided));
    return FirstFailure();
  }

  // The error of the first name all of whose addresses have failed.
  absl::Status FirstFailure() const ABSL_SHARED_LOCKS_REQUIRED(mu_) {
    for (const WorkerName& name : names_) {
      absl::Status failure;
      const auto has_failed = [&](const std::string& address) ABSL_SHARED_LOCKS_REQUIRED(mu_) {
        const absl::Status outcome = dials_.at(address)->outcome.value_or(absl::OkStatus());
        failure = MoreTelling(failure, outcome);
        return !outcome.ok();
      };
      if (std::ranges::all_of(name.addresses(), has_failed)) {
        return CannotUse(name.text(), failure);
      }
    }
    return absl::OkStatus();
  }

  void Redial() {
    while (!closing_.WaitForNotificationWithTimeout(kRedialInterval)) {
      {
        const absl::MutexLock lock(mu_);
        absl::erase_if(dismissed_until_,
                       [](const auto& entry) { return entry.second < absl::Now(); });
        if (joined_.empty()) dismissed_until_.clear();  // Alone, any worker will do.
        for (const auto& [address, dial] : dials_) ReportIfUnusable(address, *dial);
        ForgetEndedDials();
      }
      for (WorkerName& name : names_) {
        name.Refresh();
        DialNewAddresses(name);
      }
    }
  }

  // A second address of a worker is left alone while the first is in use.
  void ForgetEndedDials() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    absl::erase_if(dials_, [this](const auto& entry) ABSL_SHARED_LOCKS_REQUIRED(mu_) {
      const Dial& dial = *entry.second;
      return dial.connection == nullptr && !claims_.contains(dial.instance) &&
             dial.redial_after < absl::Now();
    });
  }

  void ReportIfUnusable(const std::string& address, Dial& dial) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mu_) {
    const absl::Status outcome = dial.outcome.value_or(absl::OkStatus());
    if (outcome.ok() || IsAbsence(outcome) || dial.redial_after != absl::InfinitePast()) return;
    dial.redial_after = absl::Now() + kUnusableInterval;
    if (reported_.insert(address).second) listener_->WorkerUnusable(CannotUse(address, outcome));
  }

  void DialNewAddresses(const WorkerName& name) {
    for (const std::string& address : name.addresses()) {
      if (const absl::MutexLock lock(mu_); dials_.contains(address)) continue;
      auto dial = std::make_unique<Dial>(std::make_unique<WorkerConnection>(address, credentials_));
      const absl::MutexLock lock(mu_);
      dial->thread = std::jthread([this, address, &dial = *dial] {
        Attend(address, dial);
        std::unique_ptr<WorkerConnection> ended;
        const absl::MutexLock lock(mu_);
        ended.swap(dial.connection);
      });
      dials_[address] = std::move(dial);
    }
  }

  void Attend(const std::string& address, Dial& dial) {
    const absl::StatusOr<wire::Hello> hello = dial.connection->AwaitHello();
    if (!Claim(dial, hello)) return;

    Link& link = dial.connection->link();
    const absl::Status launched = program_->Launch(*hello, link);
    const std::optional<WorkerId> worker = launched.ok() ? Join(dial) : std::nullopt;
    if (worker.has_value()) {
      listener_->WorkerJoined(*worker, {address, hello->slots(), hello->memory()});
    }
    Settle(dial, launched);
    if (worker.has_value()) {
      const absl::Status cause = Relay(*worker, link);
      if (!closing_.HasBeenNotified()) {
        listener_->WorkerLost(*worker, absl::UnavailableError(absl::StrCat("lost worker ", address,
                                                                           ": ", cause.message())));
      }
    }
    const absl::MutexLock lock(mu_);
    if (worker.has_value()) joined_.erase(*worker);
    claims_.erase(dial.instance);
  }

  // True if `dial` is the first to reach its worker. A later one shares the first one's outcome.
  bool Claim(Dial& dial, const absl::StatusOr<wire::Hello>& hello) {
    const absl::MutexLock lock(mu_);
    if (!hello.ok()) {
      dial.outcome = hello.status();
      return false;
    }
    if (dismissed_until_.contains(hello->instance())) return false;
    dial.instance = hello->instance();
    const auto [claim, is_first] = claims_.emplace(dial.instance, &dial);
    dial.outcome = claim->second->outcome;
    return is_first;
  }

  void Settle(const Dial& first, const absl::Status& outcome) {
    const absl::MutexLock lock(mu_);
    for (const auto& [address, dial] : dials_) {
      if (dial->instance == first.instance) dial->outcome = outcome;
    }
  }

  std::optional<WorkerId> Join(const Dial& dial) {
    const absl::MutexLock lock(mu_);
    if (closing_.HasBeenNotified()) return std::nullopt;
    joined_[next_worker_] = &dial;
    return next_worker_++;
  }

  absl::Status Relay(WorkerId worker, Link& link) {
    while (true) {
      WEIR_ASSIGN_OR_RETURN(Packet packet, link.Receive(kSilenceLimit));
      if (closing_.HasBeenNotified()) continue;
      const wire::Message& message = packet.message;
      switch (message.kind_case()) {
        case wire::Message::kTaskDone:
          listener_->TaskDone(worker, message.task_done().attempt(), std::move(packet.payload));
          break;
        case wire::Message::kTaskRefused:
          listener_->TaskRefused(worker, message.task_refused().attempt());
          break;
        case wire::Message::kExecutorLogged:
          listener_->ExecutorLogged(worker, packet.payload);
          break;
        case wire::Message::kExecutorDied:
          listener_->ExecutorDied(worker, message.executor_died().culprit(),
                                  std::move(packet.payload));
          break;
        case wire::Message::kDraining:
          listener_->WorkerDraining(worker);
          break;
        case wire::Message::kStarted:
          break;
        default:
          return UnexpectedMessage(message);
      }
    }
  }

  std::vector<WorkerName> names_;  // Start()'s, and then the redialler's.
  const Credentials credentials_;
  const std::unique_ptr<Program> program_;
  ClusterListener* const listener_;
  absl::Notification closing_;

  absl::Mutex mu_;
  absl::flat_hash_map<std::string, std::unique_ptr<Dial>> dials_ ABSL_GUARDED_BY(mu_);
  // By instance: the one dial through which each worker is used.
  absl::flat_hash_map<std::string, const Dial*> claims_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<WorkerId, const Dial*> joined_ ABSL_GUARDED_BY(mu_);
  absl::flat_hash_map<std::string, absl::Time> dismissed_until_
      ABSL_GUARDED_BY(mu_);                                         // By instance.
  absl::flat_hash_set<std::string> reported_ ABSL_GUARDED_BY(mu_);  // Unusable addresses.
  WorkerId next_worker_ ABSL_GUARDED_BY(mu_) = 0;

  std::thread redialler_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Cluster>> StartRemoteCluster(const Options& options,
                                                            const std::vector<std::string>& argv,
                                                            ClusterListener* listener) {
  WEIR_ASSIGN_OR_RETURN(std::vector<WorkerName> names, WorkerName::Parse(options.workers));
  WEIR_ASSIGN_OR_RETURN(const absl::Duration connect_time, ConnectTime());
  WEIR_ASSIGN_OR_RETURN(Credentials credentials, LoadCredentials(options.credentials));
  WEIR_ASSIGN_OR_RETURN(std::unique_ptr<Program> program, Program::Capture(argv, options.files));
  auto cluster = std::make_unique<RemoteCluster>(std::move(names), std::move(credentials),
                                                 std::move(program), listener);
  WEIR_RETURN_IF_ERROR(cluster->Start(options.workers, absl::Now() + connect_time));
  return cluster;
}

}  // namespace weir
