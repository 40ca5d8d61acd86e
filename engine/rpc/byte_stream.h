#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"

namespace weir {

// Ordered bytes in both directions. One thread may read while another writes.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  // Returns the next bytes, valid until the next call, or an empty view at the end.
  // DeadlineExceeded if none come within `timeout`.
  virtual absl::StatusOr<std::string_view> Read(absl::Duration timeout) = 0;

  // Blocks while the peer is behind. False if the stream has ended; Read() then says why.
  virtual bool Write(std::string_view bytes) = 0;

  // Ends the stream for both sides, and wakes blocked calls. Thread-safe.
  virtual void Cancel() = 0;
};

}  // namespace weir
