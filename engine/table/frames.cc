#include "engine/table/frames.h"

#include <algorithm>
#include <array>
#include <iterator>

namespace weir {
namespace {

constexpr std::array<uint32_t, kBatchRows> kOneGroup = {};

std::unique_ptr<Accumulator> NewAccumulator(const AggregateCall& call, const arrow::Schema& input,
                                            size_t memory_limit) {
  std::unique_ptr<Accumulator> accumulator = Accumulator::Make(call, input).value();
  accumulator->LimitState(memory_limit);
  return accumulator;
}

}  // namespace

void Fetch(Tape& tape, Tape::Slot& slot, int column, Places places, Column& out) {
  std::array<RowIndex, kBatchRows> rows;
  for (size_t at = 0; at < places.size();) {
    if (places[at] == kNowhere) {
      out.AppendNulls(1);
      ++at;
      continue;
    }
    const size_t chunk = tape.ChunkOf(places[at]);
    const int64_t start = tape.Start(chunk);
    const int64_t end = tape.Start(chunk + 1);
    size_t count = 0;
    for (; at < places.size(); ++at) {
      if (places[at] != kNowhere && (places[at] < start || places[at] >= end)) break;
      rows[count++] = places[at] == kNowhere ? Column::kNoRow : places[at] - start;
    }
    out.AppendRowsOrNulls(tape.Read(chunk, slot).column(column), {rows.data(), count});
  }
}

FrameAggregate::FrameAggregate(Tape& tape, const AggregateCall& call, const arrow::Schema& input,
                               size_t memory_limit)
    : tape_(tape),
      stretches_(NewAccumulator(call, input, memory_limit)),
      frame_states_(*stretches_->state_type()),
      one_chunk_(NewAccumulator(call, input, memory_limit)),
      chunk_states_(*stretches_->state_type()),
      most_chunk_state_bytes_(memory_limit / 4),
      run_(NewAccumulator(call, input, memory_limit)) {}

void FrameAggregate::Restart() {
  chunk_states_.Clear();
  run_->Reset(1);
  first_chunk_ = run_begin_ = run_end_ = 0;
}

void FrameAggregate::Compute(Places begins, Places ends, Column& out) {
  cuts_.clear();
  std::ranges::merge(begins, ends, std::back_inserter(cuts_));
  cuts_.erase(std::ranges::unique(cuts_).begin(), cuts_.end());
  const auto number = [&](Places places, std::vector<RowIndex>& numbers) {
    numbers.resize(places.size());
    for (size_t i = 0, cut = 0; i < places.size(); ++i) {
      while (cuts_[cut] < places[i]) ++cut;
      numbers[i] = cut;
    }
  };
  number(begins, first_stretches_);
  number(ends, end_stretches_);
  AddStretches();
  frame_states_.Clear();
  stretches_->MergeRanges(first_stretches_, end_stretches_, frame_states_);
  stretches_->Finish(frame_states_, out);
}

void FrameAggregate::AddStretches() {
  const size_t stretches = cuts_.size() - 1;
  stretches_->Reset(stretches);
  ids_.resize(kBatchRows);
  uint32_t stretch = 0;
  for (int64_t row = cuts_.front(); row < cuts_.back();) {
    while (cuts_[stretch + 1] <= row) ++stretch;
    const size_t chunk = tape_.ChunkOf(row);
    const int64_t start = tape_.Start(chunk);
    if (const size_t whole = tape_.ChunkOf(cuts_[stretch + 1]); row == start && whole > chunk) {
      stretches_->Merge(StateOfChunks(chunk, whole), 0, 1, &stretch, stretches);
      row = tape_.Start(whole);
      continue;
    }
    const int64_t end = std::min(tape_.Start(chunk + 1), cuts_.back());
    for (int64_t at = row; at < end; ++at) {
      stretch += static_cast<uint32_t>(cuts_[stretch + 1] <= at);
      ids_[at - row] = stretch;
    }
    stretches_->Add(tape_.Read(chunk, slot_).columns(), row - start, end - start, ids_.data(),
                    stretches);
    row = end;
  }
}

const Column& FrameAggregate::StateOfChunks(size_t begin, size_t end) {
  if (begin != run_begin_ || end < run_end_) {
    run_->Reset(1);
    run_begin_ = run_end_ = begin;
  }
  while (run_end_ < end) {
    size_t known = first_chunk_ + chunk_states_.size();
    if (run_end_ < first_chunk_ || run_end_ > known ||
        (run_end_ == known && chunk_states_.bytes() > most_chunk_state_bytes_)) {
      chunk_states_.Clear();
      first_chunk_ = known = run_end_;
    }
    // One new chunk at a time, so that the run notices a state that outgrows memory.
    if (run_end_ == known) {
      const TableBatch& rows = tape_.Read(known, slot_);
      one_chunk_->Reset(0);
      one_chunk_->Add(rows.columns(), 0, rows.size(), kOneGroup.data(), 1);
      chunk_states_.Append(one_chunk_->States(), 0, 1);
      ++known;
    }
    const size_t next = std::min({end, known, run_end_ + kBatchRows});
    run_->Merge(chunk_states_, run_end_ - first_chunk_, next - first_chunk_, kOneGroup.data(), 1);
    run_end_ = next;
  }
  return run_->States();
}

}  // namespace weir
