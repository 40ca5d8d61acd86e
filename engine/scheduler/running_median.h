#pragma once

#include <functional>
#include <optional>
#include <queue>
#include <vector>

#include "absl/time/time.h"

namespace weir::scheduler {

// The median of a growing set of durations: of an even number, the lower of the middle two.
class RunningMedian {
 public:
  void Add(absl::Duration sample) {
    lower_.push(sample);
    upper_.push(lower_.top());
    lower_.pop();
    if (upper_.size() > lower_.size()) {
      lower_.push(upper_.top());
      upper_.pop();
    }
  }

  std::optional<absl::Duration> Get() const {
    if (lower_.empty()) return std::nullopt;
    return lower_.top();
  }

 private:
  std::priority_queue<absl::Duration> lower_;  // As large as `upper_`, or one larger.
  std::priority_queue<absl::Duration, std::vector<absl::Duration>, std::greater<>> upper_;
};

}  // namespace weir::scheduler
