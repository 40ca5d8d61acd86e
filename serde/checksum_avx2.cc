// Compiled for AVX2, so it must use no inline function that another file could share.
#include "serde/checksum_avx2.h"

#define XXH_INLINE_ALL
#include "xxhash.h"

namespace weir::serde::internal {

uint64_t ChecksumAvx2(const char* data, size_t size, uint64_t seed) {
  return XXH3_64bits_withSeed(data, size, seed);
}

}  // namespace weir::serde::internal
