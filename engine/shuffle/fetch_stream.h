#pragma once

// What a worker sends in answer to a FetchRequest.
//
//   stream  := piece* end | failure       pieces by partition, then in the order of the request
//   piece   := header(output's index in the request, partition, size)  frame[size]
//   end     := header(0, kEndOfStream, 0)
//   failure := header(count, kOutputLost, size of the rest)  output:u64le[count]  message

#include <cstdint>

namespace weir {

inline constexpr uint32_t kEndOfStream = 0xffffffff;
inline constexpr uint32_t kOutputLost = 0xfffffffe;

// All little-endian.
struct PieceHeader {
  uint32_t output;
  uint32_t partition;
  uint32_t size;
};

}  // namespace weir
