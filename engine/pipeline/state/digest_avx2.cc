// Compiled for AVX2, so it must use no inline function that another file could share.
#include "engine/pipeline/state/digest_avx2.h"

#define XXH_INLINE_ALL
#include "xxhash.h"

namespace weir::pipeline::internal {

void Hash128Avx2(const char* data, size_t size, char* out) {
  XXH128_canonicalFromHash(reinterpret_cast<XXH128_canonical_t*>(out), XXH3_128bits(data, size));
}

}  // namespace weir::pipeline::internal
