#include "engine/keyed/key_sort.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <string_view>

#include "hwy/contrib/sort/vqsort.h"

namespace weir {
namespace {

constexpr size_t kMostInsertionRows = 8;

void InsertionSort(const Keys& keys, absl::Span<RowIndex> rows) {
  const auto less = [&](RowIndex a, RowIndex b) {
    return keys.are_words() ? keys.words()[a] < keys.words()[b] : keys.views()[a] < keys.views()[b];
  };
  for (size_t i = 1; i < rows.size(); ++i) {
    for (size_t at = i; at > 0 && less(rows[at], rows[at - 1]); --at) {
      std::swap(rows[at], rows[at - 1]);
    }
  }
}

}  // namespace

RowIndexes KeySort::Sort(const Keys& keys) {
  order_.resize(keys.size());
  packed_.resize(keys.size());
  std::ranges::iota(order_, 0);
  ties_.push_back({0, keys.size(), 0});
  while (!ties_.empty()) {
    const Tie tie = ties_.back();
    ties_.pop_back();
    Resolve(keys, tie);
  }
  return order_;
}

void KeySort::Resolve(const Keys& keys, Tie tie) {
  const absl::Span<RowIndex> rows(order_.data() + tie.begin, tie.end - tie.begin);
  if (rows.size() <= kMostInsertionRows) return InsertionSort(keys, rows);

  const absl::Span<uint64_t> words(packed_.data(), rows.size());
  size_t longest = sizeof(uint64_t);
  if (keys.are_words()) {
    for (size_t i = 0; i < rows.size(); ++i) words[i] = keys.words()[rows[i]];
  } else {
    for (size_t i = 0; i < rows.size(); ++i) {
      const std::string_view key = keys.views()[rows[i]];
      longest = std::max(longest, key.size());
      words[i] = PrefixWord(key.substr(std::min(tie.depth, key.size())));
    }
  }
  const auto [least, most] = std::ranges::minmax(words);
  if (least == most) {
    if (longest > tie.depth + sizeof(uint64_t)) {
      ties_.push_back({tie.begin, tie.end, tie.depth + sizeof(uint64_t)});
    } else if (!keys.are_words()) {
      // They can differ only in how many zeros they end with.
      const auto length = [&](RowIndex row) { return keys.views()[row].size(); };
      if (!std::ranges::is_sorted(rows, {}, length)) std::ranges::stable_sort(rows, {}, length);
    }
    return;
  }

  const int position_bits = std::bit_width(rows.size() - 1);
  const int dropped_bits = std::max(0, std::bit_width(most - least) + position_bits - 64);
  for (size_t i = 0; i < rows.size(); ++i) {
    words[i] = (words[i] - least) >> dropped_bits << position_bits | i;
  }
  hwy::VQSort(words.data(), words.size(), hwy::SortAscending());
  unsorted_.assign(rows.begin(), rows.end());
  const uint64_t position_mask = (uint64_t{1} << position_bits) - 1;
  for (size_t i = 0; i < rows.size(); ++i) rows[i] = unsorted_[words[i] & position_mask];

  if (dropped_bits == 0 && keys.are_words()) return;
  for (size_t begin = 0, end = 1; begin < rows.size(); begin = end++) {
    while (end < rows.size() && (words[begin] ^ words[end]) <= position_mask) ++end;
    if (end - begin > 1) ties_.push_back({tie.begin + begin, tie.begin + end, tie.depth});
  }
}

}  // namespace weir
