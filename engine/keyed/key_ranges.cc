#include "engine/keyed/key_ranges.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <tuple>
#include <utility>

#include "engine/keyed/hashed_keys.h"

namespace weir {

void KeySampler::Add(const Keys& keys, uint32_t partition) {
  // Any string is a valid splitter, so a long key may be cut.
  constexpr size_t kMostKeyBytes = 512;
  for (size_t row = 0; row < keys.size(); ++row) {
    size_t slot = sample_.rows++;
    if (slot < capacity_) {
      sample_.positions.emplace_back();
    } else {
      slot = KeyDigest{sample_.rows, partition}.Hash() % sample_.rows;
      if (slot >= capacity_) continue;
    }
    uint64_t scratch = 0;
    sample_.positions[slot].key = keys.Bytes(row, scratch).substr(0, kMostKeyBytes);
    sample_.positions[slot].partition = partition;
  }
}

std::vector<SortPosition> ChooseSplitters(std::vector<KeySample> samples, uint32_t ranges) {
  std::vector<std::pair<SortPosition*, double>> weighted;
  double total = 0;
  for (KeySample& sample : samples) {
    const auto rows = static_cast<double>(sample.rows);
    for (SortPosition& position : sample.positions) {
      weighted.emplace_back(&position, rows / static_cast<double>(sample.positions.size()));
    }
    total += rows;
  }
  std::ranges::sort(weighted, [](const auto& a, const auto& b) { return *a.first < *b.first; });
  std::vector<SortPosition> splitters;
  double below = 0;
  double next = total / ranges;
  for (const auto& [position, weight] : weighted) {
    if (below >= next && splitters.size() + 1 < ranges &&
        (splitters.empty() || splitters.back() < *position)) {
      splitters.push_back(std::move(*position));
      next = below + (total - below) / static_cast<double>(ranges - splitters.size());
    }
    below += weight;
  }
  return splitters;
}

RangePartitioner::RangePartitioner(std::vector<SortPosition> splitters)
    : splitters_(std::move(splitters)),
      words_(std::bit_ceil(splitters_.size() + 1), std::numeric_limits<uint64_t>::max()) {
  if (splitters_.empty()) return;
  const std::string& first = splitters_.front().key;
  common_prefix_.assign(first.begin(), std::ranges::mismatch(first, splitters_.back().key).in1);
  for (size_t i = 0; i < splitters_.size(); ++i) {
    words_[i] = PrefixWord(std::string_view(splitters_[i].key).substr(common_prefix_.size()));
  }
}

uint32_t RangePartitioner::Search(std::string_view key, uint32_t partition) const {
  return std::ranges::partition_point(splitters_,
                                      [&](const SortPosition& splitter) {
                                        const int order = key.compare(splitter.key);
                                        return order > 0 ||
                                               (order == 0 && partition >= splitter.partition);
                                      }) -
         splitters_.begin();
}

void RangePartitioner::Assign(const Keys& keys, uint32_t partition, uint32_t* ranges) const {
  const size_t count = keys.size();
  const size_t skipped = common_prefix_.size();
  std::array<uint64_t, kBatchRows> words;
  std::array<bool, kBatchRows> outside;
  for (size_t row = 0; row < count; ++row) {
    uint64_t scratch = 0;
    const std::string_view key = keys.Bytes(row, scratch);
    outside[row] = skipped > 0 && !key.starts_with(common_prefix_);
    if (keys.are_words()) {
      words[row] = skipped < sizeof(uint64_t) ? keys.words()[row] << 8 * skipped : 0;
    } else {
      words[row] = outside[row] ? 0 : PrefixWord(key.substr(skipped));
    }
  }
  // A binary search of all rows in step has no branches and no waiting on its own loads.
  std::fill_n(ranges, count, 0);
  for (uint32_t step = words_.size() / 2; step > 0; step /= 2) {
    for (size_t row = 0; row < count; ++row) {
      const uint32_t at = ranges[row];
      ranges[row] = __builtin_unpredictable(words_[at + step - 1] < words[row]) ? at + step : at;
    }
  }
  for (size_t row = 0; row < count; ++row) {
    if (outside[row] || words_[ranges[row]] == words[row]) {
      uint64_t scratch = 0;
      ranges[row] = Search(keys.Bytes(row, scratch), partition);
    }
  }
}

}  // namespace weir
