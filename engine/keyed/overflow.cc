#include "engine/keyed/overflow.h"

#include <array>
#include <utility>

#include "serde/status.h"

namespace weir {

Overflow::Overflow(const Workspace& workspace, KeyReader& key_reader, std::string lone_key,
                   int depth)
    : key_reader_(key_reader),
      lone_key_(std::move(lone_key)),
      depth_(depth),
      spill_(workspace),
      scatter_(std::in_place, spill_.writer(), kParts) {}

std::string Overflow::KeyOf(KeyReader& key_reader, const Batch& batch, size_t row) {
  Keys keys;
  key_reader.Read(batch, keys);
  uint64_t scratch = 0;
  return std::string(keys.Bytes(row, scratch));
}

absl::Status Overflow::Add(Batch& batch) {
  if (like_ == nullptr) like_ = batch.NewEmpty();
  keys_->Read(key_reader_, batch);
  std::array<uint32_t, kBatchRows> parts;
  for (size_t row = 0; row < batch.size(); ++row) {
    const uint64_t hash = KeyDigest{keys_->hashes()[row], static_cast<uint32_t>(depth_)}.Hash();
    uint64_t scratch = 0;
    parts[row] = keys_->keys().Bytes(row, scratch) == lone_key_ ? kLoneKeyPart
                                                                : PartitionOf(hash, kLoneKeyPart);
  }
  return scatter_->Add(batch, {parts.data(), batch.size()});
}

absl::Status Overflow::AddKept(Batch& batch) {
  WEIR_RETURN_IF_ERROR(EmitAll(batch, *batch.NewEmpty(), [&](Batch& rows) { return Add(rows); }));
  batch.Release();
  return absl::OkStatus();
}

absl::Status Overflow::FinishWriting() {
  WEIR_RETURN_IF_ERROR(scatter_->Flush());
  scatter_.reset();
  return spill_.writer().Commit().status();
}

std::unique_ptr<OutputReader> Overflow::Open(uint32_t part) {
  return like_ == nullptr ? nullptr : spill_.Read(part, *like_);
}

absl::Status Overflow::Read(uint32_t part, BatchSink sink) {
  const std::unique_ptr<OutputReader> reader = Open(part);
  return reader == nullptr ? absl::OkStatus() : reader->ReadAll(part, sink);
}

}  // namespace weir
