#include "engine/cluster/worker_connection.h"

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "engine/rpc/protocol.h"
#include "engine/rpc/transport.h"

namespace weir {

WorkerConnection::WorkerConnection(const std::string& address, const Credentials& credentials)
    : stream_(Channel(address, credentials).Call(MethodPath(kSessionMethod))),
      link_(stream_.get()) {}

absl::StatusOr<wire::Hello> WorkerConnection::AwaitHello() {
  const absl::StatusOr<Packet> packet = link_.Receive(kAnswerLimit);
  if (packet.ok()) {
    if (!packet->message.has_hello()) return UnexpectedMessage(packet->message);
    return packet->message.hello();
  }
  if (absl::IsUnavailable(packet.status()) || absl::IsDeadlineExceeded(packet.status())) {
    return absl::UnavailableError(
        absl::StrCat(packet.status().message(),
                     "; check that weir-worker runs there, and that its --listen is this address"));
  }
  return packet.status();
}

}  // namespace weir
