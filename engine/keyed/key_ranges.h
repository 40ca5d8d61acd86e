#pragma once

// Cuts the key space of a sort into ranges of about equal size, from a sample.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "engine/keyed/keys.h"

namespace weir {

// A place in the sorted output. Equal keys are ordered by the input partition that they came from,
// so a hot key can span ranges and the sort stays stable.
struct SortPosition {
  std::string key;
  uint32_t partition = 0;

  auto operator<=>(const SortPosition&) const = default;
};

struct KeySample {
  std::vector<SortPosition> positions;
  uint64_t rows = 0;  // That they stand for.
};

// Keeps a uniform sample of at most `capacity` keys. Equal input gives an equal sample.
class KeySampler {
 public:
  explicit KeySampler(size_t capacity) : capacity_(capacity) {}

  void Add(const Keys& keys, uint32_t partition);
  const KeySample& sample() const { return sample_; }

 private:
  size_t capacity_;
  KeySample sample_;
};

// The first position of each range but the first: fewer than `ranges` of them, ascending.
std::vector<SortPosition> ChooseSplitters(std::vector<KeySample> samples, uint32_t ranges);

class RangePartitioner {
 public:
  explicit RangePartitioner(std::vector<SortPosition> splitters);

  // Writes the range of each key, from the input's `partition`, to `ranges`.
  void Assign(const Keys& keys, uint32_t partition, uint32_t* ranges) const;

 private:
  uint32_t Search(std::string_view key, uint32_t partition) const;

  std::vector<SortPosition> splitters_;
  std::string common_prefix_;
  // The eight bytes of each splitter after the common prefix, padded to a power of two.
  std::vector<uint64_t> words_;
};

}  // namespace weir
