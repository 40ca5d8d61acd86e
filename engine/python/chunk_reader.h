#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "engine/executor/fiber.h"
#include "engine/python/child.h"
#include "engine/table/table_batch.h"
#include "engine/table/table_keys.h"

namespace weir::python {

// Turns an input, which pushes small batches, into chunks that a child pulls. A chunk's size
// depends on its rows alone, so that a step gives the same result with any memory and slots.
class ChunkReader {
 public:
  // Rows come sorted by `key`, if there is one.
  ChunkReader(SchemaRef schema, const Fields& key);
  ~ChunkReader();

  // REQUIRES: the last source has ended, as after Drain().
  void Start(std::function<absl::Status(BatchSink)> source);
  // Each runs the source as far as it needs to.
  absl::StatusOr<bool> HasRows();
  absl::Status SendNext(Child& child);
  absl::Status Drain();

 private:
  absl::Status Fill();
  absl::Status Take(Batch& batch);
  void NoteKeys(const Batch& batch);

  const SchemaRef schema_;
  Fiber fiber_;
  absl::Status status_;
  bool stopped_ = false;
  TableBatch chunk_;
  bool is_filled_ = false;

  std::optional<TableKeys> key_reader_;
  Keys keys_;
  std::optional<std::string> last_key_;
  std::vector<uint32_t> starts_;
};

}  // namespace weir::python
