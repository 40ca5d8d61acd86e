#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "engine/table/frames.h"
#include "engine/table/operators.h"
#include "engine/table/tape.h"

namespace weir {

// Some consecutive rows of one chunk, and where each stands in its window.
struct WindowRows {
  size_t size() const { return partition_begins.size(); }

  const TableBatch& chunk;
  size_t offset;  // Of the first row, in the chunk.
  int64_t first;  // The same on the tape.
  Places partition_begins;
  Places partition_ends;
  Places peer_begins;
  Places peer_ends;
};

// Not thread-safe.
class WindowFunction {
 public:
  // `input` is the tape's schema, whose last column is true for the first of each group of peers.
  // REQUIRES: WindowType() accepts the call. A quantile or a DISTINCT call has its rows in the
  // order of its argument, with nulls last, and no filter.
  static std::unique_ptr<WindowFunction> Make(const WindowCall& call, const arrow::Schema& input,
                                              Tape& tape, size_t memory_limit);
  virtual ~WindowFunction() = default;

  // Call when the tape has new rows, and then Compute() for all of them in order.
  virtual void Restart() {}
  // Fills `out`, which comes empty, and is valid until the next call.
  virtual void Compute(const WindowRows& rows, Column& out) = 0;
};

}  // namespace weir
