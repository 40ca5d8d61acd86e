#pragma once

// Arguments that reach a function as something other than a copy of themselves.

#include <cstdint>
#include <memory>
#include <string>
#include <utility>

#include "engine/plan/node.h"

namespace weir {

class Context;

namespace internal {
template <typename Arg>
struct Argument;
}

// A value that each executor is sent and decodes once. Passed as an operator's argument, it reaches
// the function as a `const T&`. It is freed when no dataset or copy of this handle needs it.
template <typename T>
class Broadcast {
 private:
  friend class Context;
  friend struct internal::Argument<Broadcast>;

  explicit Broadcast(absl::StatusOr<BlobRef> blob) : blob_(std::move(blob)) {}

  absl::StatusOr<BlobRef> blob_;
};

// A named total. Passed as an operator's argument, it reaches the function as a Counter to Add()
// to. Each task counts once, however often it is retried.
class Counter {
 public:
  // In a function. On the driver it throws std::logic_error.
  void Add(int64_t amount = 1) const {
    if (in_task_ == nullptr) ThrowMisuse();
    *in_task_ += amount;
  }

  // On the driver: the total of all actions so far. In a function it throws std::logic_error.
  int64_t value() const;

 private:
  friend class Context;
  friend struct internal::Argument<Counter>;

  Counter(Context* context, std::shared_ptr<const std::string> name)
      : context_(context), name_(std::move(name)) {}
  explicit Counter(int64_t* in_task) : in_task_(in_task) {}
  [[noreturn]] static void ThrowMisuse();

  Context* context_ = nullptr;
  std::shared_ptr<const std::string> name_;
  int64_t* in_task_ = nullptr;
};

}  // namespace weir
