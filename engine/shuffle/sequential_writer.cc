#include "engine/shuffle/sequential_writer.h"

#include <optional>

#include "engine/shuffle/codec_timer.h"
#include "serde/status.h"

namespace weir {

absl::Status SequentialWriter::Add(Batch& batch, uint32_t partition) {
  constexpr size_t kFrameBytes = size_t{128} << 10;
  if (partition != partition_) WEIR_RETURN_IF_ERROR(Flush());
  partition_ = partition;
  {
    // Objects are encoded too: the checksum of their bytes shows whether a rerun is the same.
    const CodecTimer timer(out_.traffic());
    out_.Encode(batch, std::nullopt, partition, buffer_);
  }
  if (as_objects_) {
    WEIR_RETURN_IF_ERROR(out_.WriteObjects(batch, {partition, buffer_.view()}));
    buffer_.Clear();
  }
  return buffer_.size() >= kFrameBytes ? Flush() : absl::OkStatus();
}

absl::Status SequentialWriter::Flush() {
  if (buffer_.empty()) return absl::OkStatus();
  WEIR_RETURN_IF_ERROR(out_.Write({{partition_, buffer_.view()}}));
  buffer_.Clear();
  return absl::OkStatus();
}

}  // namespace weir
