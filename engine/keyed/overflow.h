#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "absl/status/statusor.h"
#include "engine/keyed/hashed_keys.h"
#include "engine/keyed/spill.h"
#include "engine/shuffle/scatter_writer.h"

namespace weir {

// The rows of a keyed input that outgrew memory, split on disk into parts that share no key. One
// chosen key gets a part to itself. So each round of splitting makes progress, and a key that is
// larger than memory can be streamed. Not thread-safe.
class Overflow {
 public:
  static constexpr uint32_t kLoneKeyPart = 32;
  static constexpr uint32_t kParts = kLoneKeyPart + 1;

  // `depth` counts earlier rounds; each splits by other bits. Two inputs with the same `lone_key`
  // and `depth` split alike.
  Overflow(const Workspace& workspace, KeyReader& key_reader, std::string lone_key, int depth);

  // The key of one row, as the constructor takes it.
  static std::string KeyOf(KeyReader& key_reader, const Batch& batch, size_t row);

  // Both take the rows. AddKept() takes a batch of any size, and releases it.
  absl::Status Add(Batch& batch);
  absl::Status AddKept(Batch& batch);
  absl::Status FinishWriting();

  // Null if nothing was added. REQUIRES: FinishWriting() has succeeded.
  std::unique_ptr<OutputReader> Open(uint32_t part);
  absl::Status Read(uint32_t part, BatchSink sink);

 private:
  KeyReader& key_reader_;
  const std::string lone_key_;
  const int depth_;
  Spill spill_;
  std::optional<ScatterWriter> scatter_;
  std::unique_ptr<HashedKeys> keys_ = std::make_unique<HashedKeys>();
  std::unique_ptr<Batch> like_;
};

}  // namespace weir
