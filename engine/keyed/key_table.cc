#include "engine/keyed/key_table.h"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace weir {
namespace {

// Small tables are kept sparse, since a collision costs a mispredicted branch. For large ones the
// cache misses and the fresh pages cost more.
size_t SlotsFor(size_t keys) {
  constexpr size_t kMostSparseSlots = size_t{1} << 15;
  return std::max(std::bit_ceil(2 * keys), std::min(std::bit_ceil(4 * keys), kMostSparseSlots));
}

}  // namespace

size_t KeyTable::bytes() const {
  return SlotsFor(size_) * sizeof(Slot) + long_keys_.size() * sizeof(std::string_view) +
         long_key_bytes_;
}

void KeyTable::Clear() {
  if (size_ == 0) return;
  slots_.assign(std::min(slots_.size(), SlotsFor(size_ + kBatchRows / 4)), Slot{});
  size_ = 0;
  long_keys_.clear();
  long_key_arena_.Clear();
  long_key_bytes_ = 0;
}

void KeyTable::Release() {
  slots_ = std::vector<Slot>();
  Clear();
  long_keys_.shrink_to_fit();
  long_key_arena_.Release();
}

void KeyTable::Reserve(size_t keys) {
  if (2 * keys <= slots_.size()) return;
  const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(SlotsFor(keys)));
  const size_t mask = slots_.size() - 1;
  for (const Slot& slot : old) {
    if (slot.tail == 0) continue;
    size_t at = KeyDigest{slot.head, slot.tail}.Hash() & mask;
    while (slots_[at].tail != 0) at = (at + 1) & mask;
    slots_[at] = slot;
  }
}

// Settles most rows with no branch on the data, so that their cache misses overlap. Lists the rest
// in `unmatched` and returns their number.
size_t KeyTable::MatchHomeSlots(const HashedKeys& keys, uint32_t* ids, RowIndex* unmatched) const {
  constexpr size_t kAhead = 32;
  const absl::Span<const uint64_t> hashes = keys.hashes();
  const Slot* slots = slots_.data();
  const size_t mask = slots_.size() - 1;
  size_t count = 0;
  for (size_t row = 0; row < hashes.size(); ++row) {
    __builtin_prefetch(&slots[hashes[std::min(row + kAhead, hashes.size() - 1)] & mask]);
    const Slot& slot = slots[hashes[row] & mask];
    const KeyDigest digest = keys.digest(row);
    ids[row] = slot.id;
    unmatched[count] = row;
    count += static_cast<size_t>(((slot.head ^ digest.head) | (slot.tail ^ digest.tail)) != 0) |
             static_cast<size_t>(digest.tail == KeyDigest::kLong);
  }
  return count;
}

// The slot that holds the key, or the free one where it belongs.
inline size_t KeyTable::Probe(const HashedKeys& keys, size_t row) const {
  const KeyDigest digest = keys.digest(row);
  const size_t mask = slots_.size() - 1;
  for (size_t at = keys.hashes()[row] & mask;; at = (at + 1) & mask) {
    const Slot& slot = slots_[at];
    if (slot.head == digest.head && slot.tail == digest.tail &&
        (digest.tail != KeyDigest::kLong || long_keys_[slot.id] == keys.keys().views()[row])) {
      return at;
    }
    if (slot.tail == 0) return at;
  }
}

void KeyTable::Insert(const HashedKeys& keys, uint32_t* ids) {
  Reserve(size_ + keys.size());
  std::array<RowIndex, kBatchRows> unmatched;
  const size_t count = MatchHomeSlots(keys, ids, unmatched.data());
  for (const RowIndex row : RowIndexes(unmatched.data(), count)) {
    Slot& slot = slots_[Probe(keys, row)];
    if (slot.tail == 0) {
      const KeyDigest digest = keys.digest(row);
      slot = {digest.head, digest.tail, static_cast<uint32_t>(size_++)};
      if (digest.tail == KeyDigest::kLong) {
        long_keys_.resize(size_);
        long_keys_.back() = long_key_arena_.Copy(keys.keys().views()[row]);
        long_key_bytes_ += long_keys_.back().size();
      }
    }
    ids[row] = slot.id;
  }
}

void KeyTable::Find(const HashedKeys& keys, uint32_t* ids) const {
  if (size_ == 0) {
    std::fill_n(ids, keys.size(), kMissing);
    return;
  }
  std::array<RowIndex, kBatchRows> unmatched;
  const size_t suspects = MatchHomeSlots(keys, ids, unmatched.data());
  // A free home slot settles a miss, again with no branch.
  size_t count = 0;
  for (size_t i = 0; i < suspects; ++i) {
    const RowIndex row = unmatched[i];
    ids[row] = kMissing;
    unmatched[count] = row;
    count += static_cast<size_t>(slots_[keys.hashes()[row] & (slots_.size() - 1)].tail != 0);
  }
  for (const RowIndex row : RowIndexes(unmatched.data(), count)) {
    const Slot& slot = slots_[Probe(keys, row)];
    ids[row] = slot.tail == 0 ? kMissing : slot.id;
  }
}

}  // namespace weir
