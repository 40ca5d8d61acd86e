#pragma once

#include <cstdint>
#include <string_view>

namespace weir::serde {

// The 64-bit XXH3 of `bytes`: the same on every machine.
uint64_t Checksum(std::string_view bytes, uint64_t seed = 0);

}  // namespace weir::serde
