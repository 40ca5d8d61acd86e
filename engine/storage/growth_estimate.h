#pragma once

#include <algorithm>
#include <cstddef>

#include "engine/storage/batch.h"

namespace weir {

// The memory of a batch whose rows grow as input is folded into them. Measuring them only after
// growth in proportion keeps the cost linear. In between, they grow as they last did.
class GrowthEstimate {
 public:
  void AddInput(size_t bytes) { input_ += bytes; }

  size_t Estimate(const Batch& rows) const {
    return measured_ + (rows.kept_bytes() - kept_) + input_ * per_input_byte_;
  }
  bool IsStale(const Batch& rows) const { return Estimate(rows) > measured_ + measured_ / 8; }

  void Measure(const Batch& rows) {
    const size_t now = rows.MeasureRows(rows.size());
    const size_t explained = measured_ + rows.kept_bytes() - std::min(kept_, rows.kept_bytes());
    if (input_ > 0) per_input_byte_ = 1 + (now - std::min(now, explained)) / input_;
    measured_ = now;
    kept_ = rows.kept_bytes();
    input_ = 0;
  }

 private:
  size_t measured_ = 0;
  size_t kept_ = 0;
  size_t input_ = 0;
  size_t per_input_byte_ = 1;
};

}  // namespace weir
