#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "engine/io/file.h"
#include "engine/shuffle/workspace.h"
#include "engine/storage/memory_budget.h"
#include "engine/table/table_batch.h"
#include "serde/frame.h"

namespace weir {

// Rows that are written once and then read in any order, as chunks of at most an ordinary batch.
// Those that do not fit in memory go to a scratch file. Not thread-safe.
class Tape {
 public:
  // A reader's place for a chunk from the file.
  class Slot {
    friend class Tape;
    std::unique_ptr<TableBatch> batch_;
    uint64_t stamp_ = 0;
  };

  Tape(const Workspace& workspace, SchemaRef schema);

  void Clear();
  // Makes a chunk of `batch`. REQUIRES: it is not empty.
  absl::Status Add(TableBatch& batch);

  size_t chunks() const { return starts_.size() - 1; }
  // The number of its first row. `chunk` may be chunks().
  int64_t Start(size_t chunk) const { return starts_[chunk]; }
  // The last chunk that starts at or before `row`, which may be the end.
  size_t ChunkOf(int64_t row) const;
  // Valid while `slot` is not used again. Throws if the file cannot be read.
  const TableBatch& Read(size_t chunk, Slot& slot);

 private:
  absl::Status Write(const TableBatch& batch);
  absl::Status Load(size_t frame, TableBatch& batch);

  const Workspace workspace_;
  const SchemaRef schema_;
  Reservation reservation_;
  std::vector<int64_t> starts_ = {0};
  uint64_t earlier_chunks_ = 0;  // Before the last Clear().

  std::vector<std::unique_ptr<TableBatch>> held_;  // The first `held_count_` chunks, and spares.
  size_t held_count_ = 0;
  size_t held_bytes_ = 0;

  File file_;
  std::vector<int64_t> frame_starts_ = {0};
  serde::ByteBuffer buffer_;
  serde::FrameEncoder encoder_;
  serde::FrameDecoder decoder_;
};

}  // namespace weir
