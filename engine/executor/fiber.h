#pragma once

#include <ucontext.h>

#include <functional>

namespace weir {

// A second stack on the same thread, which turns a function that pushes into one that is pulled.
class Fiber {
 public:
  // Throws std::bad_alloc if there is no room for the stack.
  Fiber();
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  // REQUIRES: done().
  ~Fiber();

  // Prepares `body`, which must not throw. REQUIRES: done().
  void Start(std::function<void()> body);
  // Runs the body until it yields or returns. REQUIRES: !done().
  void Resume();
  // From inside the body.
  void Yield();

  bool done() const { return body_ == nullptr; }

 private:
  static void Enter();

  void* stack_;
  std::function<void()> body_;
  ucontext_t inside_;
  ucontext_t outside_;
};

}  // namespace weir
