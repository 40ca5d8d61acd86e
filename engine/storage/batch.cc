#include "engine/storage/batch.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "serde/status.h"

namespace weir {

RowIndexes FirstRows(size_t count) {
  static constexpr auto kRows = [] {
    std::array<RowIndex, kBatchRows> rows{};
    std::ranges::iota(rows, 0);
    return rows;
  }();
  return {kRows.data(), count};
}

absl::Status DecodeBlocks(absl::Span<const serde::Block> blocks, const serde::TypeDescriptor& type,
                          serde::CodecOptions codec, void* records) {
  for (const serde::Block& block : blocks) {
    WEIR_RETURN_IF_ERROR(serde::DecodeRecords(type, block, codec, records, block.rows));
    records = static_cast<char*>(records) + block.rows * type.size;
  }
  return absl::OkStatus();
}

absl::Status EmitRows(Batch& from, RowIndexes rows, Batch& scratch, BatchSink sink) {
  while (!rows.empty()) {
    rows.remove_prefix(scratch.Gather(from, rows));
    WEIR_RETURN_IF_ERROR(sink(scratch));
  }
  return absl::OkStatus();
}

absl::Status EmitAll(Batch& from, Batch& scratch, BatchSink sink) {
  std::array<RowIndex, kBatchRows> rows;
  for (size_t begin = 0; begin < from.size(); begin += kBatchRows) {
    const size_t count = std::min(kBatchRows, from.size() - begin);
    std::iota(rows.begin(), rows.begin() + count, begin);
    WEIR_RETURN_IF_ERROR(EmitRows(from, {rows.data(), count}, scratch, sink));
  }
  return absl::OkStatus();
}

}  // namespace weir
