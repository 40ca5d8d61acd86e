#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/plan/ids.h"
#include "engine/shuffle/output_file.h"
#include "engine/shuffle/output_store.h"
#include "engine/shuffle/peer_reader.h"
#include "engine/shuffle/workspace.h"
#include "engine/storage/batch.h"

namespace weir {

struct OutputLocation {
  AttemptId output;
  std::string address;  // Empty for this executor's own.
};

// Reads partitions [begin, end) of some outputs: each partition from every output in turn, so that
// the order of rows never depends on where they lie or when they arrive. An error that
// recomputation can cure names the lost outputs. Not thread-safe.
class OutputReader {
 public:
  // Decodes into `batch`, and adds the time for that to `traffic`.
  OutputReader(const Workspace& workspace, std::vector<OutputLocation> outputs, uint32_t begin,
               uint32_t end, std::unique_ptr<Batch> batch, Traffic& traffic);

  // The caller will not change the batches, so held objects need no copy.
  void PromiseReadOnly() { read_only_ = true; }

  // The next batch of `partition`, valid until the next call, or null at its end.
  // REQUIRES: partitions are read in order, each to its end.
  absl::StatusOr<Batch*> Next(uint32_t partition);
  absl::Status ReadAll(uint32_t partition, BatchSink sink);

  // Of the blocks decoded so far.
  int64_t bytes_read() const { return bytes_read_; }

 private:
  struct Held {
    std::shared_ptr<const HeldOutput> output;
    size_t next;
  };
  struct Remote {
    size_t peer;
    uint32_t index;  // In the request.
  };

  absl::Status Open();
  // Each fills `blocks_` or `objects_`, or returns false at the end of the partition.
  absl::StatusOr<bool> Load(Held& held);
  absl::StatusOr<bool> Load(OutputFileReader& file);
  absl::StatusOr<bool> Load(const Remote& remote);
  absl::StatusOr<bool> Unframe(std::string_view frame);
  absl::Status DecodeBatch();
  absl::Status Lost(const absl::Status& cause, size_t output) const;

  const Workspace workspace_;
  const std::vector<OutputLocation> outputs_;
  uint32_t partition_;
  const uint32_t end_;
  const std::unique_ptr<Batch> batch_;
  Traffic& traffic_;
  bool read_only_ = false;
  int64_t bytes_read_ = 0;

  std::vector<std::variant<Held, OutputFileReader, Remote>> sources_;
  std::vector<std::unique_ptr<PeerReader>> peers_;
  size_t source_ = 0;
  serde::ByteBuffer frame_;
  serde::FrameDecoder decoder_;
  std::string_view blocks_;
  std::vector<serde::Block> joined_;
  Batch* objects_ = nullptr;
};

}  // namespace weir
