#pragma once

#include <cstdint>

namespace weir {

// All are unique within one driver, and never reused.
using JobId = uint32_t;
using StageId = uint32_t;
using WorkerId = uint32_t;
using BlobId = uint64_t;
// Starts at 1. Also names the output that the attempt wrote.
using AttemptId = uint64_t;

}  // namespace weir
