#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/plan/ids.h"

namespace weir {

inline constexpr uint32_t kLeastChunkBytes = 32 << 10;
inline constexpr uint32_t kMostChunkBytes = 1 << 20;

// Asks a worker for partitions [begin, end) of some outputs of one driver's session.
struct FetchRequest {
  std::vector<AttemptId> outputs;
  uint32_t begin = 0;
  uint32_t end = 0;
  // The answer comes in chunks of this size, of which the reader has at most three in memory.
  uint32_t chunk_bytes = kMostChunkBytes;
};

// The bytes that ServeFetch() wrote on the peer, in order. Destruction cancels the transfer.
class ChunkStream {
 public:
  virtual ~ChunkStream() = default;

  // Returns the next bytes, valid until the next call, or an empty view at the end. Blocks.
  virtual absl::StatusOr<std::string_view> Next() = 0;

  // Makes a blocked or later Next() fail. Thread-safe.
  virtual void Cancel() = 0;
};

// An executor's way to other workers. Thread-safe.
class PeerClient {
 public:
  virtual ~PeerClient() = default;

  // Starts the transfer without waiting for it. Errors come from Next().
  virtual std::unique_ptr<ChunkStream> Fetch(const std::string& address,
                                             const FetchRequest& request) = 0;
};

}  // namespace weir
