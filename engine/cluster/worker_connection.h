#pragma once

#include <memory>
#include <string>

#include "absl/status/statusor.h"
#include "engine/rpc/byte_stream.h"
#include "engine/rpc/certificates.h"
#include "engine/rpc/link.h"
#include "proto/wire.pb.h"

namespace weir {

// A client's end of a session stream.
class WorkerConnection {
 public:
  // Does not wait. `address` is numeric.
  WorkerConnection(const std::string& address, const Credentials& credentials);
  ~WorkerConnection() { link_.Cancel(); }

  // Call this first. Waits for no more than kAnswerLimit, and its errors name the cure.
  absl::StatusOr<wire::Hello> AwaitHello();

  Link& link() { return link_; }

 private:
  const std::unique_ptr<ByteStream> stream_;
  Link link_;
};

}  // namespace weir
