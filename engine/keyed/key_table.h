#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "engine/keyed/hashed_keys.h"
#include "engine/storage/arena.h"

namespace weir {

// Numbers distinct keys 0, 1, 2... in the order in which they first appear. Not thread-safe.
class KeyTable {
 public:
  static constexpr uint32_t kMissing = 0xffffffff;

  // Both write each key's number to `ids`. Find() gives kMissing for a key that is not there.
  void Insert(const HashedKeys& keys, uint32_t* ids);
  void Find(const HashedKeys& keys, uint32_t* ids) const;

  size_t size() const { return size_; }
  // The memory that the keys need. It depends on them alone, not on what the table held before.
  size_t bytes() const;

  // Clear() expects about as many keys again. Release() frees the memory.
  void Clear();
  void Release();

 private:
  struct Slot {
    uint64_t head;
    uint32_t tail;  // Zero if the slot is free.
    uint32_t id;
  };

  void Reserve(size_t keys);
  size_t MatchHomeSlots(const HashedKeys& keys, uint32_t* ids, RowIndex* unmatched) const;
  size_t Probe(const HashedKeys& keys, size_t row) const;

  std::vector<Slot> slots_;  // Open addressing with linear probing. At most half are taken.
  size_t size_ = 0;
  std::vector<std::string_view> long_keys_;  // By number.
  Arena long_key_arena_;
  size_t long_key_bytes_ = 0;
};

}  // namespace weir
