#include "engine/pipeline/session/server.h"

#include <signal.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <thread>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/synchronization/mutex.h"
#include "absl/time/time.h"
#include "engine/driver/interrupt.h"

namespace weir::pipeline::session {
namespace {

constexpr absl::Duration kTimeToStop = absl::Seconds(3);

// An interrupt holds for the whole process, so requests wait here until one is over.
class Gate {
 public:
  void Enter() {
    const absl::MutexLock lock(mu_, absl::Condition(this, &Gate::is_open));
    ++inside_;
  }
  void Leave() {
    const absl::MutexLock lock(mu_);
    --inside_;
  }

  // Interrupts the requests inside, and returns whether they left in time.
  bool Close(absl::Duration patience) {
    const absl::MutexLock lock(mu_);
    ++closers_;
    if (!is_empty()) Interrupt();
    return mu_.AwaitWithTimeout(absl::Condition(this, &Gate::is_empty), patience);
  }
  void Open() {
    const absl::MutexLock lock(mu_);
    if (--closers_ == 0) ForgetInterrupt();
  }

 private:
  bool is_open() const ABSL_SHARED_LOCKS_REQUIRED(mu_) { return closers_ == 0; }
  bool is_empty() const ABSL_SHARED_LOCKS_REQUIRED(mu_) { return inside_ == 0; }

  absl::Mutex mu_;
  int inside_ ABSL_GUARDED_BY(mu_) = 0;
  int closers_ ABSL_GUARDED_BY(mu_) = 0;
};

absl::StatusOr<Message> Answer(Connection& connection, Gate& gate, Session& session,
                               const Message& request) {
  if (request["op"].text() == "cancel") {
    gate.Close(absl::InfiniteDuration());
    gate.Open();
    return Message();
  }
  gate.Enter();
  const absl::Cleanup leave = [&gate] { gate.Leave(); };
  // Its `cancel` may have come first.
  if (connection.caller_left()) return absl::CancelledError("interrupted");
  return session.Answer(request);
}

// `session` is valid only inside the gate.
void Converse(const std::unique_ptr<Connection>& connection, const std::shared_ptr<Gate>& gate,
              Session* session) {
  while (true) {
    const absl::StatusOr<Message> request = connection->Receive();
    const absl::StatusOr<Message> answer =
        request.ok() ? Answer(*connection, *gate, *session, *request) : request.status();
    Message failure;
    if (!answer.ok()) failure.header.Set("error", std::string(answer.status().message()));
    if (!connection->Send(answer.ok() ? *answer : failure).ok() || !request.ok()) return;
  }
}

}  // namespace

void Serve(const Control& control, std::unique_ptr<Session> session) {
  const auto gate = std::make_shared<Gate>();
  while (std::optional<Control::Order> order = control.Next()) {
    if (auto* connection = std::get_if<std::unique_ptr<Connection>>(&*order)) {
      std::thread(Converse, std::move(*connection), gate, session.get()).detach();
    } else {
      session->Free(std::get<std::string>(*order));
    }
  }
  if (gate->Close(kTimeToStop)) return;
  killpg(getpid(), SIGKILL);  // With the steps' processes, if it leads their group.
  std::_Exit(EXIT_FAILURE);
}

}  // namespace weir::pipeline::session
