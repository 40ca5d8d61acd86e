#pragma once

// Reads the rows that a window function needs from a Tape, wherever they lie.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "absl/types/span.h"
#include "engine/table/accumulator.h"
#include "engine/table/column.h"
#include "engine/table/tape.h"

namespace weir {

// Numbers of a Tape's rows.
using Places = absl::Span<const int64_t>;
inline constexpr int64_t kNowhere = -1;

// Appends the values of `column` at `places` to `out`, and a null for kNowhere.
void Fetch(Tape& tape, Tape::Slot& slot, int column, Places places, Column& out);

// An aggregate over ranges of rows that may overlap, and may be larger than memory. The ends of the
// ranges cut the rows into stretches, each of which is accumulated once. A chunk that lies wholly
// inside a stretch is read only the first time, and then stands for itself as one state.
// Not thread-safe.
class FrameAggregate {
 public:
  FrameAggregate(Tape& tape, const AggregateCall& call, const arrow::Schema& input,
                 size_t memory_limit);

  // Call when the tape has new rows.
  void Restart();
  // Replaces `out`, which is valid until the next call. REQUIRES: neither list ever descends.
  void Compute(Places begins, Places ends, Column& out);

 private:
  void AddStretches();
  const Column& StateOfChunks(size_t begin, size_t end);

  Tape& tape_;
  Tape::Slot slot_;
  std::vector<int64_t> cuts_;
  std::vector<uint32_t> ids_;
  std::vector<RowIndex> first_stretches_;
  std::vector<RowIndex> end_stretches_;
  std::unique_ptr<Accumulator> stretches_;
  Column frame_states_;

  std::unique_ptr<Accumulator> one_chunk_;
  Column chunk_states_;
  const size_t most_chunk_state_bytes_;
  size_t first_chunk_ = 0;  // Of `chunk_states_`.
  // The last run of chunks that was merged, which the next usually extends.
  std::unique_ptr<Accumulator> run_;
  size_t run_begin_ = 0;
  size_t run_end_ = 0;
};

}  // namespace weir
