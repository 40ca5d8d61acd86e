#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "engine/shuffle/output_writer.h"
#include "engine/storage/batch.h"
#include "engine/storage/memory_budget.h"

namespace weir {

// Writes rows that arrive in any order of partition. It stages as many as the CPU's cache holds,
// then encodes each partition's share as a block. Rows keep their order within a partition, and
// equal input gives equal bytes. Not thread-safe.
class ScatterWriter {
 public:
  ScatterWriter(OutputWriter& out, uint32_t partitions);

  // Takes the rows of `batch`. Row i goes to `partitions[i]`.
  absl::Status Add(Batch& batch, absl::Span<const uint32_t> partitions);
  // Hands all the rest to the OutputWriter.
  absl::Status Flush();

  // What all rows so far would take in memory.
  size_t memory_bytes() const { return memory_bytes_; }

 private:
  void EncodeStaged();
  absl::Status WriteBuffers(size_t least_bytes);

  OutputWriter& out_;
  const size_t staging_bytes_;
  const size_t frame_bytes_;
  Reservation reservation_;
  std::unique_ptr<Batch> staged_;
  std::vector<uint32_t> staged_partitions_;
  std::vector<RowIndex> order_;
  std::vector<uint32_t> ends_;
  std::vector<serde::ByteBuffer> buffers_;
  size_t memory_bytes_ = 0;
};

}  // namespace weir
