#pragma once

#include <cstdint>

#include "engine/pipeline/model/param.h"

namespace weir::pipeline {

// Of a document's lists and maps. Code that walks a tree may recurse.
inline constexpr int kMaxDepth = 64;

struct TreeSize {
  int64_t bytes = 0;  // Roughly, of a copy that shares nothing.
  int depth = 0;      // Zero for a scalar.
};

TreeSize Measure(const Param& tree);

}  // namespace weir::pipeline
