#include "serde/checksum.h"

#include "serde/checksum_avx2.h"

#define XXH_INLINE_ALL
#include "xxhash.h"

namespace weir::serde {

uint64_t Checksum(std::string_view bytes, uint64_t seed) {
  if (bytes.size() > XXH3_MIDSIZE_MAX && __builtin_cpu_supports("avx2")) {
    return internal::ChecksumAvx2(bytes.data(), bytes.size(), seed);
  }
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

}  // namespace weir::serde
