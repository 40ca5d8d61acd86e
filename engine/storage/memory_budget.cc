#include "engine/storage/memory_budget.h"

namespace weir {

absl::Status Reservation::Grow(size_t bytes) {
  constexpr int64_t kStep = int64_t{1} << 20;
  const int64_t claim = static_cast<int64_t>(bytes) + kStep;
  budget_.reserved_ += claim - claimed_;
  claimed_ = claim;
  return budget_.make_room_();
}

void Reservation::Release() { budget_.reserved_ -= std::exchange(claimed_, 0); }

}  // namespace weir
