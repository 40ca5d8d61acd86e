#pragma once

#include <cstdint>

#include "absl/status/status.h"
#include "engine/shuffle/output_writer.h"
#include "engine/storage/batch.h"

namespace weir {

// Writes whole batches, one partition after another. Not thread-safe.
class SequentialWriter {
 public:
  // With `as_objects`, rows are held undecoded for as long as the output stays in memory.
  SequentialWriter(OutputWriter& out, bool as_objects) : out_(out), as_objects_(as_objects) {}

  // May take the rows of `batch`.
  absl::Status Add(Batch& batch, uint32_t partition);
  // Hands all the rest to the OutputWriter.
  absl::Status Flush();

 private:
  OutputWriter& out_;
  const bool as_objects_;
  uint32_t partition_ = 0;
  serde::ByteBuffer buffer_;
};

}  // namespace weir
