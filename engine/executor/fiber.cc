#include "engine/executor/fiber.h"

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <utility>

namespace weir {
namespace {

constexpr size_t kStackBytes = size_t{8} << 20;
constexpr size_t kGuardBytes = size_t{64} << 10;

// makecontext() cannot pass a pointer.
thread_local Fiber* resuming = nullptr;

}  // namespace

Fiber::Fiber()
    : stack_(mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE,
                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0)) {
  if (stack_ == MAP_FAILED) throw std::bad_alloc();
  mprotect(stack_, kGuardBytes, PROT_NONE);
}

Fiber::~Fiber() { munmap(stack_, kStackBytes); }

void Fiber::Start(std::function<void()> body) {
  body_ = std::move(body);
  getcontext(&inside_);
  inside_.uc_stack = {.ss_sp = stack_, .ss_flags = 0, .ss_size = kStackBytes};
  inside_.uc_link = &outside_;
  makecontext(&inside_, Enter, 0);
}

void Fiber::Enter() {
  Fiber* fiber = resuming;
  fiber->body_();
  fiber->body_ = nullptr;
}

void Fiber::Resume() {
  resuming = this;
  swapcontext(&outside_, &inside_);
}

void Fiber::Yield() { swapcontext(&inside_, &outside_); }

}  // namespace weir
