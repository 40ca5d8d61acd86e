#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>

#include "absl/status/status.h"

namespace weir {

// An executor's memory. Operators reserve from it, each up to a share that the plan fixes, so that
// when they spill never depends on timing. What they leave free may hold outputs. Thread-safe.
class MemoryBudget {
 public:
  // `make_room` moves held outputs to disk until they fit in unreserved().
  MemoryBudget(int64_t total, std::function<absl::Status()> make_room)
      : total_(total), make_room_(std::move(make_room)) {}

  int64_t unreserved() const { return total_ - reserved_.load(std::memory_order_relaxed); }

 private:
  friend class Reservation;

  const int64_t total_;
  const std::function<absl::Status()> make_room_;
  std::atomic<int64_t> reserved_ = 0;
};

// One operator's claim on the budget, returned on destruction. Not thread-safe.
class Reservation {
 public:
  explicit Reservation(MemoryBudget& budget) : budget_(budget) {}
  Reservation(const Reservation&) = delete;
  Reservation& operator=(const Reservation&) = delete;
  ~Reservation() { Release(); }

  // Claims at least `bytes` in all, in steps, so that most calls touch nothing shared. Fails only
  // if held outputs cannot be written to disk.
  absl::Status Cover(size_t bytes) {
    return std::cmp_less_equal(bytes, claimed_) ? absl::OkStatus() : Grow(bytes);
  }
  void Release();

 private:
  absl::Status Grow(size_t bytes);

  MemoryBudget& budget_;
  int64_t claimed_ = 0;
};

}  // namespace weir
