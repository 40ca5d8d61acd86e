#pragma once

// Byte streams over gRPC with mutual TLS. gRPC runs only while a Channel, a stream or a Server
// exists. One that is left at exit makes gRPC delay the exit by 2 s.

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "engine/rpc/address.h"
#include "engine/rpc/byte_stream.h"
#include "engine/rpc/certificates.h"

namespace weir {

// One connection, made on first use. Each of its streams has a window of its own, so a stream
// that nobody reads holds up no other. All fail within 10 s if the peer freezes. Thread-safe.
class Channel {
 public:
  // `address` is numeric, as Resolve() gives it. `window` is how many bytes each stream takes
  // beyond the message that it reads ahead. Without one, gRPC lets that grow to many megabytes.
  Channel(const std::string& address, const Credentials& credentials,
          std::optional<int> window = std::nullopt);

  // Does not wait: errors, and the status of the server's handler, come from Read(). The stream
  // may outlive the channel. Destroying it cancels the call.
  std::unique_ptr<ByteStream> Call(const std::string& path) const;

 private:
  struct Impl;
  std::shared_ptr<Impl> impl_;
};

// Serves the holders of a certificate from the same authority, and nobody else.
class Server {
 public:
  // Runs on a thread of its own for each call, and may block.
  using Handler = std::function<absl::Status(std::string_view path, ByteStream& stream)>;

  // Port 0 takes a free one.
  static absl::StatusOr<std::unique_ptr<Server>> Start(const HostAndPort& address,
                                                       const Credentials& credentials,
                                                       Handler handler);

  // Cancels the calls in progress and waits for their handlers.
  virtual ~Server() = default;

  virtual const HostAndPort& address() const = 0;
};

}  // namespace weir
