#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "absl/base/optimization.h"
#include "engine/storage/short_bytes.h"

namespace weir {

// Holds copies of bytes at stable addresses. Not thread-safe.
class Arena {
 public:
  Arena() = default;
  // Beyond `resident_limit` bytes, copies go to a mapped file in `folder`, so that they stay
  // addressable without staying in memory.
  Arena(std::string folder, size_t resident_limit);
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() { Release(); }

  // The copy is 8-aligned, as records that are read in place need. Throws std::system_error if the
  // disk is full.
  std::string_view Copy(std::string_view bytes) {
    const size_t size = bytes.size();
    if (ABSL_PREDICT_FALSE(size + kShortBytes > static_cast<size_t>(end_ - next_))) Extend(size);
    char* copy = next_;
    next_ += (size + 7) & ~size_t{7};
    if (size <= kShortBytes) {
      CopyShort(bytes, copy);
    } else {
      std::memcpy(copy, bytes.data(), size);
    }
    return {copy, size};
  }

  // Both end the life of all copies. Clear() keeps memory for reuse.
  void Clear();
  void Release();

 private:
  struct Chunk {
    char* data;
    size_t size;
    bool mapped;
  };

  void Extend(size_t size);
  Chunk MapChunk(size_t size) const;
  static void Free(const Chunk& chunk);

  char* next_ = nullptr;
  char* end_ = nullptr;
  std::vector<Chunk> used_;
  std::vector<Chunk> spare_;
  size_t used_bytes_ = 0;
  std::string folder_;
  size_t resident_limit_ = SIZE_MAX;
};

}  // namespace weir
