#include "engine/shuffle/scatter_writer.h"

#include <algorithm>

#include "engine/shuffle/codec_timer.h"
#include "engine/storage/counting_sort.h"
#include "serde/status.h"

namespace weir {
namespace {

// Enough for a block per partition whose header is not most of it.
constexpr size_t kStagedBytesPerPartition = size_t{4} << 10;
// Each field has a header too, so wide rows need more.
constexpr size_t kStagedRowsPerPartition = 32;
constexpr size_t kLeastStagingBytes = size_t{512} << 10;
constexpr size_t kFrameBytes = size_t{32} << 10;

}  // namespace

ScatterWriter::ScatterWriter(OutputWriter& out, uint32_t partitions)
    : out_(out),
      staging_bytes_(std::min(std::max(kLeastStagingBytes, partitions * kStagedBytesPerPartition),
                              out.workspace().memory_limit / 4)),
      frame_bytes_(std::min(kFrameBytes, out.workspace().memory_limit / 2 / partitions)),
      reservation_(out.workspace().store->budget()),
      buffers_(partitions) {}

absl::Status ScatterWriter::Add(Batch& batch, absl::Span<const uint32_t> partitions) {
  if (staged_ == nullptr) staged_ = batch.NewEmpty();
  staged_->Keep(batch);
  staged_partitions_.insert(staged_partitions_.end(), partitions.begin(), partitions.end());
  const size_t staging_bytes =
      std::clamp(buffers_.size() * kStagedRowsPerPartition * batch.row_size(), staging_bytes_,
                 out_.workspace().memory_limit / 4);
  // Tiny rows are bounded by their two indexes.
  if (std::max(staged_->kept_bytes(), staged_->size() * 2 * sizeof(RowIndex)) < staging_bytes) {
    return absl::OkStatus();
  }
  WEIR_RETURN_IF_ERROR(reservation_.Cover(2 * (staging_bytes + buffers_.size() * frame_bytes_)));
  EncodeStaged();
  return WriteBuffers(frame_bytes_);
}

absl::Status ScatterWriter::Flush() {
  if (staged_ != nullptr) EncodeStaged();
  return WriteBuffers(0);
}

void ScatterWriter::EncodeStaged() {
  CountingSort(staged_partitions_, buffers_.size(), order_, ends_);
  const CodecTimer timer(out_.traffic());
  size_t begin = 0;
  for (uint32_t partition = 0; partition < buffers_.size(); ++partition) {
    if (partition + 1 < buffers_.size()) {
      __builtin_prefetch(buffers_[partition + 1].view().end(), 1);
    }
    while (begin < ends_[partition]) {
      const size_t count = std::min(kBatchRows, ends_[partition] - begin);
      out_.Encode(*staged_, RowIndexes(&order_[begin], count), partition, buffers_[partition]);
      begin += count;
    }
  }
  memory_bytes_ += staged_->kept_bytes();
  staged_->Clear();
  staged_partitions_.clear();
}

absl::Status ScatterWriter::WriteBuffers(size_t least_bytes) {
  std::vector<OutputWriter::Payload> payloads;
  for (uint32_t partition = 0; partition < buffers_.size(); ++partition) {
    const serde::ByteBuffer& buffer = buffers_[partition];
    if (buffer.size() > least_bytes) payloads.push_back({partition, buffer.view()});
  }
  WEIR_RETURN_IF_ERROR(out_.Write(payloads));
  // A buffer that one large record or a run of one key has swollen must not stay so.
  const size_t usual_capacity = 4 * (frame_bytes_ + staging_bytes_ / buffers_.size());
  for (const OutputWriter::Payload& payload : payloads) {
    serde::ByteBuffer& buffer = buffers_[payload.partition];
    if (buffer.capacity() > usual_capacity) buffer = {};
    buffer.Clear();
  }
  return absl::OkStatus();
}

}  // namespace weir
