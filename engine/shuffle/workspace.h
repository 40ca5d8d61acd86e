#pragma once

#include <cstddef>
#include <optional>

#include "engine/plan/traffic.h"
#include "serde/codec.h"

namespace weir {

class Cancellation;
class OutputStore;
class PeerClient;

// What one operator of one task may use. All that it points to outlives the operator.
struct Workspace {
  OutputStore* store = nullptr;
  PeerClient* peers = nullptr;
  Cancellation* cancellation = nullptr;
  // Where the operator spills. It is half of its share: growing an array takes twice its size.
  size_t memory_limit = 0;
  serde::CodecOptions codec;
  std::optional<int> zstd_level;
  Traffic* spilled = nullptr;
};

}  // namespace weir
