#include "worker/session.h"

#include <memory>
#include <utility>

#include "engine/cluster/messages.h"
#include "engine/cluster/supervisor.h"
#include "engine/rpc/protocol.h"
#include "serde/status.h"
#include "worker/event_log.h"

namespace weir {
namespace {

class Session final : public SupervisorListener {
 public:
  Session(SessionKey key, Link& driver, Dispatcher& dispatcher, Metrics& metrics)
      : key_(key), driver_(driver), dispatcher_(dispatcher), metrics_(metrics) {}

  void ExecutorStarted() override { driver_.Send(StartedMessage()); }
  void ExecutorLogged(const std::string& text) override {
    wire::Message message;
    message.mutable_executor_logged();
    driver_.Send(message, MakePayload(text));
  }
  void TaskFailed(AttemptId attempt, const std::string& error) override {
    metrics_.failed_tasks.Increment();
    LogEvent("task_failed", {{"session", key_}, {"attempt", attempt}, {"error", error}});
  }
  void TaskDone(AttemptId attempt, std::string outcome) override {
    dispatcher_.TaskDone(key_, attempt, MakePayload(std::move(outcome)));
  }
  void ExecutorDied(ExecutorEnd end) override {
    metrics_.executor_deaths.Increment();
    LogEvent("executor_died", {{"session", key_}, {"attempt", end.culprit}, {"error", end.report}});
    dispatcher_.ExecutorDied(key_, std::move(end));
  }

  absl::Status ServeDriver() {
    while (true) {
      WEIR_ASSIGN_OR_RETURN(Packet packet, driver_.Receive(kSilenceLimit));
      const wire::Message& message = packet.message;
      if (message.has_close()) return absl::OkStatus();
      if (message.has_update()) {
        Submit(message.update().generation(), /*attempt=*/0, std::move(packet.payload));
      } else if (message.has_run() && message.run().attempt() != 0) {
        Submit(message.run().generation(), message.run().attempt(), std::move(packet.payload));
      } else if (message.has_cancel()) {
        dispatcher_.Cancel(key_, message.cancel().generation(), message.cancel().attempt());
      } else {
        return UnexpectedMessage(message);
      }
    }
  }

 private:
  void Submit(uint32_t generation, AttemptId attempt, std::string payload) {
    dispatcher_.Submit(generation, {key_, attempt, MakePayload(std::move(payload))});
  }

  const SessionKey key_;
  Link& driver_;
  Dispatcher& dispatcher_;
  Metrics& metrics_;
};

}  // namespace

absl::Status RunSession(SessionKey key, std::string binary, const wire::Start& start, Link& driver,
                        Dispatcher& dispatcher, Metrics& metrics) {
  Session session(key, driver, dispatcher, metrics);
  OutputLogger output(key);
  const auto executor = std::make_shared<Supervisor>(
      std::move(binary), start, &session, [&output](std::string_view text) { output.Add(text); });
  WEIR_RETURN_IF_ERROR(dispatcher.Add(key, start.on_worker().session(), &driver,
                                      {start.scratch_folder(), executor}));
  executor->Start();
  const absl::Status status = session.ServeDriver();
  // In this order, so that no slot is given away while its task still runs.
  executor->Stop();
  dispatcher.Remove(key);
  return status;
}

}  // namespace weir
