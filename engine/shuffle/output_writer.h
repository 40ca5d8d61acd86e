#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "engine/plan/ids.h"
#include "engine/plan/task.h"
#include "engine/shuffle/output_file.h"
#include "engine/shuffle/output_store.h"
#include "engine/shuffle/workspace.h"

namespace weir {

// Frames blocks into one output. It stays in memory while it is no larger than `hold_limit`, and
// is a file otherwise. Nobody sees it until Commit(). Not thread-safe.
class OutputWriter {
 public:
  struct Payload {
    uint32_t partition;
    std::string_view blocks;
  };

  // Codec time, rows and bytes are added to `traffic`.
  OutputWriter(const Workspace& workspace, AttemptId output, size_t hold_limit, Traffic& traffic);

  const Workspace& workspace() const { return workspace_; }
  Traffic& traffic() { return traffic_; }

  // Appends a block of `rows`, or of all rows, to `out`, and counts it toward `partition`.
  void Encode(const Batch& batch, std::optional<RowIndexes> rows, uint32_t partition,
              serde::ByteBuffer& out);
  // Makes a frame of each payload.
  absl::Status Write(absl::Span<const Payload> payloads);
  // Takes the rows of `batch`, to hold as they are. `payload` is their encoding.
  absl::Status WriteObjects(Batch& batch, const Payload& payload);

  absl::StatusOr<OutputSummary> Commit();

 private:
  PartitionFrame Seal(const Payload& payload);
  absl::Status Hold(HeldOutput::Piece piece, size_t bytes);
  absl::Status MoveToFile();

  const Workspace workspace_;
  const AttemptId output_;
  const size_t hold_limit_;
  Traffic& traffic_;
  serde::FrameEncoder encoder_;
  Reservation reservation_;
  HeldOutput held_;
  std::optional<OutputFileWriter> file_;
  OutputSummary summary_;
};

}  // namespace weir
