#include "engine/table/tape.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/executor/operator.h"
#include "engine/shuffle/codec_timer.h"
#include "engine/shuffle/output_store.h"
#include "serde/status.h"

namespace weir {

Tape::Tape(const Workspace& workspace, SchemaRef schema)
    : workspace_(workspace),
      schema_(std::move(schema)),
      reservation_(workspace.store->budget()),
      encoder_(workspace.zstd_level) {}

void Tape::Clear() {
  earlier_chunks_ += chunks();
  starts_ = frame_starts_ = {0};
  // Spares keep the capacity of their largest use, which must not add up over many partitions.
  if (held_bytes_ > workspace_.memory_limit / 16) held_.clear();
  held_count_ = held_bytes_ = 0;
  file_ = File();
}

absl::Status Tape::Add(TableBatch& batch) {
  starts_.push_back(starts_.back() + static_cast<int64_t>(batch.size()));
  if (held_bytes_ > workspace_.memory_limit && !workspace_.store->in_memory()) return Write(batch);
  if (held_count_ == held_.size()) held_.push_back(std::make_unique<TableBatch>(schema_));
  TableBatch& chunk = *held_[held_count_++];
  chunk.Clear();
  chunk.Keep(batch);
  held_bytes_ += chunk.kept_bytes() + chunk.columns().size() * sizeof(Column);
  return reservation_.Cover(2 * held_bytes_);
}

absl::Status Tape::Write(const TableBatch& batch) {
  const CodecTimer timer(*workspace_.spilled);
  if (!file_.is_open()) {
    WEIR_ASSIGN_OR_RETURN(file_, File::Create(absl::StrCat(workspace_.store->folder(), "/tape-",
                                                           workspace_.store->NewSpillId())));
    unlink(file_.path().c_str());
  }
  buffer_.Clear();
  batch.Encode(workspace_.codec, buffer_);
  const serde::FrameEncoder::Frame frame = encoder_.Encode(buffer_.view());
  const auto size = static_cast<int64_t>(frame.header.size() + frame.body.size());
  frame_starts_.push_back(frame_starts_.back() + size);
  *workspace_.spilled += {static_cast<int64_t>(batch.size()), size, 0};
  return file_.WriteV({{frame.header.data(), frame.header.size()}, frame.body});
}

size_t Tape::ChunkOf(int64_t row) const {
  return std::ranges::upper_bound(starts_, row) - starts_.begin() - 1;
}

const TableBatch& Tape::Read(size_t chunk, Slot& slot) {
  if (chunk < held_count_) return *held_[chunk];
  if (slot.batch_ == nullptr) slot.batch_ = std::make_unique<TableBatch>(schema_);
  const uint64_t stamp = earlier_chunks_ + chunk + 1;
  if (std::exchange(slot.stamp_, stamp) != stamp) {
    if (const absl::Status loaded = Load(chunk - held_count_, *slot.batch_); !loaded.ok()) {
      ThrowStatus(Annotate(loaded, file_.path()));
    }
  }
  return *slot.batch_;
}

absl::Status Tape::Load(size_t frame, TableBatch& batch) {
  const CodecTimer timer(*workspace_.spilled);
  buffer_.Clear();
  buffer_.Resize(frame_starts_[frame + 1] - frame_starts_[frame]);
  WEIR_RETURN_IF_ERROR(file_.ReadAt(frame_starts_[frame], {buffer_.data(), buffer_.size()}));
  WEIR_ASSIGN_OR_RETURN(std::string_view blocks, decoder_.Decode(buffer_.view()));
  WEIR_ASSIGN_OR_RETURN(const serde::Block block, serde::ConsumeBlock(blocks));
  return batch.Decode({block}, workspace_.codec);
}

}  // namespace weir
