#include "engine/shuffle/output_writer.h"

#include <utility>

#include "engine/shuffle/codec_timer.h"
#include "serde/status.h"

namespace weir {

OutputWriter::OutputWriter(const Workspace& workspace, AttemptId output, size_t hold_limit,
                           Traffic& traffic)
    : workspace_(workspace),
      output_(output),
      hold_limit_(workspace.store->in_memory() ? SIZE_MAX : hold_limit),
      traffic_(traffic),
      encoder_(workspace.zstd_level),
      reservation_(workspace.store->budget()) {
  held_.codec = workspace.codec;
}

void OutputWriter::Encode(const Batch& batch, std::optional<RowIndexes> rows, uint32_t partition,
                          serde::ByteBuffer& out) {
  const size_t start = out.size();
  if (rows.has_value()) {
    batch.Encode(*rows, workspace_.codec, out);
  } else {
    batch.Encode(workspace_.codec, out);
  }
  const size_t count = rows.has_value() ? rows->size() : batch.size();
  traffic_.rows += count;
  if (partition >= summary_.weights.size()) summary_.weights.resize(partition + 1);
  summary_.weights[partition] += out.size() - start + count * batch.row_size();
}

PartitionFrame OutputWriter::Seal(const Payload& payload) {
  PartitionFrame sealed = {payload.partition, encoder_.Encode(payload.blocks)};
  // The header holds the checksum of the frame's bytes.
  summary_.checksum = serde::Checksum({sealed.frame.header.data(), sealed.frame.header.size()},
                                      summary_.checksum + payload.partition);
  traffic_.bytes += sealed.frame.header.size() + sealed.frame.body.size();
  return sealed;
}

absl::Status OutputWriter::Write(absl::Span<const Payload> payloads) {
  std::optional<CodecTimer> timer;  // A spill's time includes its file's.
  if (OutputStore::IsSpill(output_)) timer.emplace(traffic_);
  if (hold_limit_ == 0) WEIR_RETURN_IF_ERROR(MoveToFile());
  std::vector<PartitionFrame> frames;
  for (const Payload& payload : payloads) {
    const PartitionFrame sealed = Seal(payload);
    if (!file_.has_value()) {
      HeldOutput::Piece piece = {payload.partition, {}, nullptr, workspace_.zstd_level.has_value()};
      const size_t size = sealed.frame.header.size() + sealed.frame.body.size();
      piece.frame.Reserve(size);
      piece.frame.Append({sealed.frame.header.data(), sealed.frame.header.size()});
      piece.frame.Append(sealed.frame.body);
      WEIR_RETURN_IF_ERROR(Hold(std::move(piece), size));
    } else if (workspace_.zstd_level.has_value()) {
      WEIR_RETURN_IF_ERROR(file_->Append({sealed}));  // The encoder reuses the body's buffer.
    } else {
      frames.push_back(sealed);
    }
  }
  return frames.empty() ? absl::OkStatus() : file_->Append(frames);
}

absl::Status OutputWriter::WriteObjects(Batch& batch, const Payload& payload) {
  if (file_.has_value()) return Write({payload});
  Seal(payload);
  HeldOutput::Piece piece = {payload.partition, {}, batch.NewEmpty()};
  piece.objects->Keep(batch);
  const size_t bytes = piece.objects->kept_bytes();
  return Hold(std::move(piece), bytes);
}

absl::Status OutputWriter::Hold(HeldOutput::Piece piece, size_t bytes) {
  held_.pieces.push_back(std::move(piece));
  held_.bytes += bytes + sizeof piece;
  if (std::cmp_greater(held_.bytes, hold_limit_)) return MoveToFile();
  return reservation_.Cover(held_.bytes);
}

absl::Status OutputWriter::MoveToFile() {
  if (file_.has_value()) return absl::OkStatus();
  WEIR_ASSIGN_OR_RETURN(OutputFileWriter file,
                        OutputFileWriter::Create(OutputPath(workspace_.store->folder(), output_)));
  WEIR_RETURN_IF_ERROR(held_.WriteTo(file));
  held_ = {};
  reservation_.Release();
  file_.emplace(std::move(file));
  return absl::OkStatus();
}

absl::StatusOr<OutputSummary> OutputWriter::Commit() {
  if (hold_limit_ == 0) WEIR_RETURN_IF_ERROR(MoveToFile());
  reservation_.Release();
  WEIR_RETURN_IF_ERROR(file_.has_value() ? file_->Commit()
                                         : workspace_.store->Hold(output_, std::move(held_)));
  return std::move(summary_);
}

}  // namespace weir
