#pragma once

#include <cstddef>

namespace weir::pipeline::internal {

// Writes the 16 bytes of XXH3-128, high ones first. REQUIRES: the CPU has AVX2.
void Hash128Avx2(const char* data, size_t size, char* out);

}  // namespace weir::pipeline::internal
