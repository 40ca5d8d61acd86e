#pragma once

#include "absl/time/clock.h"
#include "engine/plan/traffic.h"

namespace weir {

// Adds its own lifetime to `traffic`.
class CodecTimer {
 public:
  explicit CodecTimer(Traffic& traffic) : traffic_(traffic) {}
  CodecTimer(const CodecTimer&) = delete;
  CodecTimer& operator=(const CodecTimer&) = delete;
  ~CodecTimer() { traffic_.nanoseconds += absl::GetCurrentTimeNanos() - start_; }

 private:
  Traffic& traffic_;
  int64_t start_ = absl::GetCurrentTimeNanos();
};

}  // namespace weir
