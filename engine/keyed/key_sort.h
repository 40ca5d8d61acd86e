#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "engine/keyed/keys.h"
#include "engine/storage/batch.h"

namespace weir {

// Sorts row numbers by key, stably. It packs as many bits of a key as fit beside the row's position
// into one word, sorts the words with vector instructions, and looks further only among ties.
// Keeps its memory between calls. Not thread-safe.
class KeySort {
 public:
  static constexpr size_t kBytesPerRow = sizeof(uint64_t) + 2 * sizeof(RowIndex);

  // Valid until the next call.
  RowIndexes Sort(const Keys& keys);

 private:
  // Rows whose keys agree, up to padding with zeros, on the first `depth` bytes.
  struct Tie {
    size_t begin;
    size_t end;
    size_t depth;
  };

  void Resolve(const Keys& keys, Tie tie);

  std::vector<RowIndex> order_;
  std::vector<RowIndex> unsorted_;
  std::vector<uint64_t> packed_;
  std::vector<Tie> ties_;
};

}  // namespace weir
