#include "engine/keyed/aggregator.h"

#include <algorithm>
#include <array>
#include <optional>

#include "engine/keyed/overflow.h"
#include "serde/status.h"

namespace weir {
namespace {

// Past this, a combiner's cache misses cost about as much as shuffling the row.
constexpr size_t kMostCombinerBytes = size_t{96} << 20;
constexpr size_t kRowsBeforeJudging = 100'000;

}  // namespace

Aggregator::Aggregator(const Workspace& workspace, AggregateKernel& kernel)
    : workspace_(workspace),
      kernel_(kernel),
      reservation_(workspace.store->budget()),
      scratch_(kernel.groups().NewEmpty()) {}

absl::StatusOr<size_t> Aggregator::Add(Batch& batch, bool accumulated) {
  std::array<uint32_t, kBatchRows> ids;
  keys_.Read(accumulated ? kernel_.group_keys() : kernel_.input_keys(), batch);
  table_.Insert(keys_, ids.data());
  if (accumulated) {
    kernel_.Merge(batch, ids.data());
  } else {
    kernel_.Add(batch, ids.data());
  }
  const size_t bytes = table_.bytes() + kernel_.MeasureGroups();
  WEIR_RETURN_IF_ERROR(reservation_.Cover(2 * bytes));
  return bytes;
}

absl::Status Aggregator::EmitGroups(BatchSink emit) {
  WEIR_RETURN_IF_ERROR(EmitAll(kernel_.groups(), *scratch_, emit));
  kernel_.groups().Clear();
  table_.Clear();
  return absl::OkStatus();
}

absl::Status Aggregator::Combine(Batch& batch, BatchSink emit) {
  if (!combining_) {
    if (kernel_.input_is_group()) return emit(batch);
    kernel_.Add(batch, FirstRows(batch.size()).data());
    return EmitGroups(emit);
  }
  combined_rows_ += batch.size();
  WEIR_ASSIGN_OR_RETURN(const size_t bytes, Add(batch, false));
  const bool full = bytes > std::min(workspace_.memory_limit, kMostCombinerBytes);
  if (full) {
    combining_ = 3 * table_.size() < 2 * combined_rows_;
  } else if (combined_rows_ >= kRowsBeforeJudging) {
    combining_ = 5 * table_.size() < 4 * combined_rows_;
  }
  return full || !combining_ ? FlushCombined(emit) : absl::OkStatus();
}

absl::Status Aggregator::FlushCombined(BatchSink emit) {
  combined_rows_ = 0;
  return EmitGroups(emit);
}

absl::Status Aggregator::Reduce(BatchSource input, bool accumulated, BatchSink emit) {
  return ReducePart(input, accumulated, 0, false, emit);
}

absl::Status Aggregator::ReducePart(BatchSource input, bool accumulated, int depth, bool lone_key,
                                    BatchSink emit) {
  std::optional<Overflow> overflow;
  const auto spill = [&](Batch& groups) { return overflow->Add(groups); };
  WEIR_RETURN_IF_ERROR(input([&](Batch& batch) -> absl::Status {
    WEIR_ASSIGN_OR_RETURN(const size_t bytes, Add(batch, accumulated));
    if (bytes <= workspace_.memory_limit || lone_key) return absl::OkStatus();
    if (!overflow.has_value()) {
      KeyReader& keys = kernel_.group_keys();
      overflow.emplace(workspace_, keys, Overflow::KeyOf(keys, kernel_.groups(), 0), depth);
    }
    return EmitGroups(spill);
  }));
  if (!overflow.has_value()) return EmitGroups(emit);

  WEIR_RETURN_IF_ERROR(EmitGroups(spill));
  WEIR_RETURN_IF_ERROR(overflow->FinishWriting());
  for (uint32_t part = 0; part < Overflow::kParts; ++part) {
    WEIR_RETURN_IF_ERROR(ReducePart([&](BatchSink sink) { return overflow->Read(part, sink); },
                                    true, depth + 1, part == Overflow::kLoneKeyPart, emit));
  }
  return absl::OkStatus();
}

}  // namespace weir
