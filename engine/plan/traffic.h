#pragma once

#include <cstdint>

namespace weir {

// Records that passed through a codec.
struct Traffic {
  int64_t rows = 0;
  int64_t bytes = 0;        // As stored: framed, and perhaps compressed.
  int64_t nanoseconds = 0;  // In the codec, both ways.

  Traffic& operator+=(const Traffic& other) {
    rows += other.rows;
    bytes += other.bytes;
    nanoseconds += other.nanoseconds;
    return *this;
  }
};

}  // namespace weir
