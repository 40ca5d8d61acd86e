#include "engine/keyed/sorter.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/shuffle/sequential_writer.h"
#include "serde/status.h"

namespace weir {
namespace {

// The unmerged rest of one sorted run.
struct Cursor {
  // Leaves `batch` null at the run's end.
  absl::Status Advance(KeyReader& key_reader) {
    WEIR_ASSIGN_OR_RETURN(batch, reader->Next(run));
    if (batch != nullptr) key_reader.Read(*batch, keys);
    next = 0;
    return absl::OkStatus();
  }

  // The first row from `next` on whose key is above `bound`, or not below it.
  size_t FindEnd(std::string_view bound, bool inclusive) const {
    const auto rows = std::views::iota(next, batch->size());
    const auto end = std::ranges::partition_point(rows, [&](size_t row) {
      uint64_t scratch = 0;
      const std::string_view key = keys.Bytes(row, scratch);
      return inclusive ? key <= bound : key < bound;
    });
    return next + (end - rows.begin());
  }

  uint32_t run = 0;
  std::unique_ptr<OutputReader> reader;
  Batch* batch = nullptr;
  Keys keys;
  size_t next = 0;
};

}  // namespace

// Sorted runs, as the partitions of one spill.
class Sorter::Runs {
 public:
  explicit Runs(const Workspace& workspace) : spill_(workspace), writer_(spill_.writer(), false) {}

  absl::Status Add(BatchSource run) {
    const uint32_t index = count_++;
    return run([&](Batch& batch) { return writer_.Add(batch, index); });
  }

  absl::Status FinishWriting() {
    WEIR_RETURN_IF_ERROR(writer_.Flush());
    return spill_.writer().Commit().status();
  }

  uint32_t count() const { return count_; }
  Spill& spill() { return spill_; }

 private:
  Spill spill_;
  SequentialWriter writer_;
  uint32_t count_ = 0;
};

Sorter::Sorter(const Workspace& workspace, KeyReader& key_reader, size_t limit)
    : workspace_(workspace),
      key_reader_(key_reader),
      limit_(limit),
      reservation_(workspace.store->budget()) {}

absl::Status Sorter::Keep(Batch& batch) {
  if (rows_ == nullptr) {
    rows_ = batch.NewEmpty();
    scratch_ = batch.NewEmpty();
  }
  // Keys are made only when it is time to sort, so some batches stand for the size of the rest.
  if (constexpr size_t kPeriod = 4; batches_++ % kPeriod == 0) {
    key_reader_.Read(batch, keys_);
    size_t key_bytes = 0;
    if (!keys_.are_words()) {
      for (const std::string_view key : keys_.views())
        key_bytes += sizeof(std::string_view) + key.size();
    }
    key_bytes_per_row_ = sizeof(uint64_t) + key_bytes / batch.size();
  }
  if (rows_->empty()) key_bytes_ = 0;
  key_bytes_ += batch.size() * key_bytes_per_row_;
  const size_t before = rows_->kept_bytes();
  rows_->Keep(batch);
  largest_batch_bytes_ = std::max(largest_batch_bytes_, rows_->kept_bytes() - before);
  return reservation_.Cover(2 * bytes());
}

size_t Sorter::bytes() const {
  return rows_->kept_bytes() + key_bytes_ + rows_->size() * KeySort::kBytesPerRow;
}

absl::Status Sorter::EmitSorted(size_t most, BatchSink emit) {
  if (rows_ == nullptr || rows_->empty()) return absl::OkStatus();
  key_reader_.ReadToSort(*rows_, keys_);
  WEIR_RETURN_IF_ERROR(EmitRows(*rows_, sort_.Sort(keys_).subspan(0, most), *scratch_, emit));
  rows_->Clear();
  return absl::OkStatus();
}

absl::Status Sorter::DropRowsPastLimit() {
  std::unique_ptr<Batch> first = rows_->NewEmpty();
  key_bytes_ = key_bytes_ / rows_->size() * limit_;
  WEIR_RETURN_IF_ERROR(EmitSorted(limit_, [&](Batch& batch) {
    first->Keep(batch);
    return absl::OkStatus();
  }));
  rows_ = std::move(first);
  return absl::OkStatus();
}

absl::Status Sorter::Run(BatchSource input, BatchSink emit) {
  std::unique_ptr<Runs> runs;
  const auto sorted = [&](BatchSink sink) { return EmitSorted(limit_, sink); };
  WEIR_RETURN_IF_ERROR(input([&](Batch& batch) {
    WEIR_RETURN_IF_ERROR(Keep(batch));
    if (rows_->size() / 2 > std::max(limit_, 4 * kBatchRows)) {
      WEIR_RETURN_IF_ERROR(DropRowsPastLimit());
    }
    if (bytes() <= workspace_.memory_limit) return absl::OkStatus();
    if (runs == nullptr) runs = std::make_unique<Runs>(workspace_);
    return runs->Add(sorted);
  }));
  if (runs == nullptr) return sorted(emit);

  WEIR_RETURN_IF_ERROR(runs->Add(sorted));
  WEIR_RETURN_IF_ERROR(runs->FinishWriting());
  rows_->Release();
  // Each run under merge has a frame, a decoded batch, a share of the kept rows and an open file.
  const size_t run_bytes = 3 * std::max(kBatchBytes, largest_batch_bytes_);
  const uint32_t width = std::clamp<size_t>(2 * workspace_.memory_limit / run_bytes, 2, 32);
  while (runs->count() > width) {
    auto merged = std::make_unique<Runs>(workspace_);
    for (uint32_t begin = 0; begin < runs->count(); begin += width) {
      WEIR_RETURN_IF_ERROR(merged->Add([&](BatchSink sink) {
        return Merge(*runs, begin, std::min(begin + width, runs->count()), sink);
      }));
    }
    WEIR_RETURN_IF_ERROR(merged->FinishWriting());
    runs = std::move(merged);
  }
  return Merge(*runs, 0, runs->count(), emit);
}

// Each step finds the loaded batch that ends lowest. Nothing on disk sorts before its last row, so
// all loaded rows up to that one can be sorted in memory and emitted.
absl::Status Sorter::Merge(Runs& runs, uint32_t begin, uint32_t end, BatchSink emit) {
  std::vector<Cursor> cursors(end - begin);
  for (uint32_t run = begin; run < end; ++run) {
    Cursor& cursor = cursors[run - begin];
    cursor.run = run;
    cursor.reader = runs.spill().Read(run, *rows_);
    WEIR_RETURN_IF_ERROR(cursor.Advance(key_reader_));
  }
  std::string bound;
  for (size_t wanted = limit_; wanted > 0;) {
    Cursor* lowest = nullptr;
    for (Cursor& cursor : cursors) {
      if (cursor.batch == nullptr) continue;
      uint64_t scratch = 0;
      const std::string_view last = cursor.keys.Bytes(cursor.batch->size() - 1, scratch);
      if (lowest == nullptr || last < bound) {
        lowest = &cursor;
        bound = last;
      }
    }
    if (lowest == nullptr) break;
    for (Cursor& cursor : cursors) {
      if (cursor.batch == nullptr) continue;
      // Equal keys of later runs must wait for those that the lowest run still has on disk.
      const size_t taken = cursor.FindEnd(bound, &cursor <= lowest);
      rows_->Keep(*cursor.batch, std::exchange(cursor.next, taken), taken);
    }
    const size_t most = std::min(wanted, rows_->size());
    wanted -= most;
    WEIR_RETURN_IF_ERROR(EmitSorted(most, emit));
    if (lowest->next != lowest->batch->size()) {
      return absl::FailedPreconditionError(
          "the sort key of a record changed between two calls; it must depend on the record alone");
    }
    WEIR_RETURN_IF_ERROR(lowest->Advance(key_reader_));
  }
  return absl::OkStatus();
}

}  // namespace weir
