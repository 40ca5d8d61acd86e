#include "engine/keyed/grouper.h"

#include <algorithm>
#include <string>
#include <utility>

#include "engine/storage/arena.h"
#include "serde/status.h"

namespace weir {
namespace {

// Beyond this, fresh pages and cache misses cost more than a pass through a scratch file.
constexpr size_t kMostBytes = size_t{128} << 20;

// The rows of an overflow's lone key, a batch at a time.
class StreamedRows : public GroupRows {
 public:
  StreamedRows(Overflow& overflow, Arena& pinned)
      : reader_(overflow.Open(Overflow::kLoneKeyPart)), pinned_(pinned) {
    if (!Load()) return;
    first_ = batch->NewEmpty();
    first_->Keep(*batch);
    batch = first_.get();
  }

  bool Refill() override { return Load(); }
  std::string_view Pin(std::string_view bytes) override { return pinned_.Copy(bytes); }

  const absl::Status& status() const { return status_; }

 private:
  bool Load() {
    if (reader_ == nullptr || !status_.ok()) return false;
    const absl::StatusOr<Batch*> next = reader_->Next(Overflow::kLoneKeyPart);
    status_ = next.status();
    if (next.value_or(nullptr) == nullptr) return false;
    batch = *next;
    rows = FirstRows(batch->size());
    return true;
  }

  std::unique_ptr<OutputReader> reader_;
  Arena& pinned_;
  std::unique_ptr<Batch> first_;
  absl::Status status_;
};

}  // namespace

Grouper::Grouper(const Workspace& workspace, GroupKernel& kernel, int sides)
    : workspace_(workspace), kernel_(kernel), reservation_(workspace.store->budget()) {
  sides_.reserve(sides);
  for (int side = 0; side < sides; ++side) sides_.emplace_back(kernel.keys(side));
}

absl::Status Grouper::RunPart(SideSource input, int depth, BatchSink emit) {
  Overflows overflows;
  for (int side = 0; std::cmp_less(side, sides_.size()); ++side) {
    WEIR_RETURN_IF_ERROR(input(side, [&](Batch& batch) {
      if (!overflows.empty()) return overflows[side]->Add(batch);
      sides_[side].Add(batch, table_);
      size_t bytes = table_.bytes();
      for (const GroupedRows& rows : sides_) bytes += rows.bytes();
      WEIR_RETURN_IF_ERROR(reservation_.Cover(2 * bytes));
      return bytes > std::min(workspace_.memory_limit, kMostBytes) ? StartOverflow(depth, overflows)
                                                                   : absl::OkStatus();
    }));
  }
  if (overflows.empty()) return ProcessInMemory(emit);

  for (const auto& overflow : overflows) WEIR_RETURN_IF_ERROR(overflow->FinishWriting());
  WEIR_RETURN_IF_ERROR(StreamLoneKey(overflows, emit));
  for (uint32_t part = 0; part < Overflow::kLoneKeyPart; ++part) {
    const auto read = [&](int side, BatchSink sink) { return overflows[side]->Read(part, sink); };
    WEIR_RETURN_IF_ERROR(RunPart(read, depth + 1, emit));
  }
  return absl::OkStatus();
}

absl::Status Grouper::StartOverflow(int depth, Overflows& overflows) {
  const std::string lone_key =
      std::ranges::max_element(sides_, {}, &GroupedRows::bytes)->CommonestKey(table_.size());
  table_.Release();
  for (GroupedRows& rows : sides_) {
    overflows.push_back(std::make_unique<Overflow>(workspace_, rows.key_reader(), lone_key, depth));
    if (rows.batch() != nullptr) WEIR_RETURN_IF_ERROR(overflows.back()->AddKept(*rows.batch()));
    rows.Clear();
  }
  return absl::OkStatus();
}

absl::Status Grouper::ProcessInMemory(BatchSink emit) {
  std::vector<GroupRows> groups(sides_.size());
  std::vector<GroupRows*> pointers;
  for (size_t side = 0; side < sides_.size(); ++side) {
    sides_[side].Index(table_.size());
    groups[side].batch = sides_[side].batch();
    pointers.push_back(&groups[side]);
  }
  for (uint32_t group = 0; group < table_.size(); ++group) {
    for (size_t side = 0; side < sides_.size(); ++side) {
      groups[side].rows = sides_[side].RowsOf(group);
    }
    WEIR_RETURN_IF_ERROR(kernel_.Process(pointers, emit));
  }
  table_.Clear();
  for (GroupedRows& rows : sides_) rows.Clear();
  return kernel_.Flush(emit);
}

absl::Status Grouper::StreamLoneKey(Overflows& overflows, BatchSink emit) {
  Arena pinned(workspace_.store->folder(), workspace_.memory_limit / 2);
  std::vector<std::unique_ptr<StreamedRows>> streams;
  std::vector<GroupRows*> pointers;
  const auto read_status = [&] {
    absl::Status status;
    for (const auto& stream : streams) status.Update(stream->status());
    return status;
  };
  for (const auto& overflow : overflows) {
    streams.push_back(std::make_unique<StreamedRows>(*overflow, pinned));
    pointers.push_back(streams.back().get());
  }
  WEIR_RETURN_IF_ERROR(read_status());
  // A failed read looks like the group's end to the user's function, so its result is void.
  const auto checked_emit = [&](Batch& batch) {
    WEIR_RETURN_IF_ERROR(read_status());
    return emit(batch);
  };
  const absl::Status processed = kernel_.Process(pointers, checked_emit);
  WEIR_RETURN_IF_ERROR(read_status());
  WEIR_RETURN_IF_ERROR(processed);
  return kernel_.Flush(emit);
}

}  // namespace weir
