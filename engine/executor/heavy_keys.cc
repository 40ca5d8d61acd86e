#include "engine/executor/heavy_keys.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

namespace weir {
namespace {

constexpr int64_t kRowsCountedWhole = 8192;
constexpr uint64_t kRowStride = 8;
constexpr int64_t kMostBatchStride = 32;
constexpr int64_t kHeavyShare = 200;
constexpr size_t kMostCounts = 2048;
constexpr size_t kKeysPerTask = 16;
constexpr size_t kKeysPerStage = 64;

std::string Shortened(std::string text) {
  constexpr size_t kMostBytes = 120;
  if (text.size() <= kMostBytes) return text.empty() ? "\"\"" : text;
  size_t size = kMostBytes;
  while (size > 0 && (text[size] & 0xc0) == 0x80) --size;  // Not inside a character.
  return text.substr(0, size) + "...";
}

void KeepCommonest(std::vector<HeavyKey>& keys, size_t count) {
  std::ranges::sort(keys, std::greater(),
                    [](const HeavyKey& key) { return std::pair(key.rows, key.hash); });
  keys.resize(std::min(keys.size(), count));
}

}  // namespace

void HeavyKeySampler::Add(KeyReader& reader, const Batch& batch) {
  const uint64_t row_stride = rows_ < kRowsCountedWhole ? 1 : kRowStride;
  const auto batch_stride = std::clamp<int64_t>(rows_ / kRowsCountedWhole / 2, 1, kMostBatchStride);
  rows_ += static_cast<int64_t>(batch.size());
  // Batches and rows are drawn at random, since keys may repeat with any period.
  if (Random() % batch_stride != 0) return;
  keys_.Read(reader, batch);
  const int64_t weight = batch_stride * static_cast<int64_t>(row_stride);
  for (size_t first = 0; first < batch.size(); first += row_stride) {
    const size_t row = first + Random() % row_stride;
    if (row >= batch.size()) break;
    Count& count = counts_[keys_.hashes()[row]];
    count.rows += weight;
    counted_rows_ += weight;
    ++count.sightings;
    if (count.text.empty() && IsHeavy(count)) count.text = Shortened(reader.Describe(batch, row));
  }
  if (counts_.size() > kMostCounts) ForgetRareKeys();
}

bool HeavyKeySampler::IsHeavy(const Count& count) const {
  return count.sightings > 1 && count.rows * kHeavyShare >= rows_;
}

// Few keys can have this share of the rows, so most go.
void HeavyKeySampler::ForgetRareKeys() {
  absl::erase_if(counts_, [&](const auto& entry) {
    return entry.second.sightings == 1 || entry.second.rows * 4 * kHeavyShare < rows_;
  });
}

std::vector<HeavyKey> HeavyKeySampler::Take() {
  std::vector<HeavyKey> keys;
  for (auto& [hash, count] : counts_) {
    if (!count.text.empty() && IsHeavy(count)) {
      const double share = static_cast<double>(count.rows) / static_cast<double>(counted_rows_);
      keys.push_back({hash, std::move(count.text), std::llround(share * rows_)});
    }
  }
  KeepCommonest(keys, kKeysPerTask);
  return keys;
}

void MergeHeavyKeys(std::vector<HeavyKey> keys, std::vector<HeavyKey>& total) {
  for (HeavyKey& key : keys) {
    if (const auto known = std::ranges::find(total, key.hash, &HeavyKey::hash);
        known != total.end()) {
      known->rows += key.rows;
    } else {
      total.push_back(std::move(key));
    }
  }
  if (!keys.empty()) KeepCommonest(total, kKeysPerStage);
}

}  // namespace weir
