#include "engine/python/chunk_reader.h"

#include <utility>

#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "engine/formats/arrow_status.h"
#include "engine/python/rows.h"

namespace weir::python {
namespace {

// Large enough to hide pandas' cost of a call, and small enough to reuse the same memory.
constexpr size_t kChunkBytes = size_t{4} << 20;

}  // namespace

ChunkReader::ChunkReader(SchemaRef schema, const Fields& key)
    : schema_(std::move(schema)), chunk_(schema_) {
  if (!key.empty()) key_reader_.emplace(key);
}

ChunkReader::~ChunkReader() {
  stopped_ = true;
  while (!fiber_.done()) fiber_.Resume();
}

void ChunkReader::Start(std::function<absl::Status(BatchSink)> source) {
  is_filled_ = false;
  last_key_.reset();
  fiber_.Start([this, source = std::move(source)] {
    if (!stopped_) status_ = source([this](Batch& batch) { return Take(batch); });
  });
}

absl::StatusOr<bool> ChunkReader::HasRows() {
  WEIR_RETURN_IF_ERROR(Fill());
  return !chunk_.empty();
}

absl::Status ChunkReader::SendNext(Child& child) {
  WEIR_RETURN_IF_ERROR(Fill());
  is_filled_ = false;
  WEIR_ASSIGN_OR_RETURN(const auto rows,
                        FromArrow(arrow::Table::FromRecordBatches({chunk_.ToArrow(schema_)})));
  WEIR_ASSIGN_OR_RETURN(const Stream stream, WriteStream(*rows));
  const std::string_view starts(reinterpret_cast<const char*>(starts_.data()),
                                starts_.size() * sizeof(uint32_t));
  return child.Send(fiber_.done() ? "last" : "more", "", starts, stream.pieces);
}

absl::Status ChunkReader::Drain() {
  while (!fiber_.done()) {
    is_filled_ = false;
    WEIR_RETURN_IF_ERROR(Fill());
  }
  return status_;
}

absl::Status ChunkReader::Fill() {
  if (!std::exchange(is_filled_, true)) {
    chunk_.Clear();
    starts_.clear();
    if (!fiber_.done()) fiber_.Resume();
  }
  return status_;
}

absl::Status ChunkReader::Take(Batch& batch) {
  if (chunk_.kept_bytes() >= kChunkBytes) fiber_.Yield();
  if (stopped_) return absl::AbortedError("no more rows are wanted");
  if (key_reader_.has_value()) NoteKeys(batch);
  chunk_.Keep(batch);
  return absl::OkStatus();
}

void ChunkReader::NoteKeys(const Batch& batch) {
  key_reader_->Read(batch, keys_);
  uint64_t scratch = 0;
  for (size_t row = 0; row < batch.size(); ++row) {
    const std::string_view key = keys_.Bytes(row, scratch);
    if (last_key_ == key) continue;
    last_key_ = key;
    starts_.push_back(chunk_.size() + row);
  }
}

}  // namespace weir::python
