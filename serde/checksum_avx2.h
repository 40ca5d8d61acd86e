#pragma once

#include <cstddef>
#include <cstdint>

namespace weir::serde::internal {

// REQUIRES: the processor has AVX2.
uint64_t ChecksumAvx2(const char* data, size_t size, uint64_t seed);

}  // namespace weir::serde::internal
