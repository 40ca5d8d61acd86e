#include "engine/driver/interrupt.h"

#include <atomic>
#include <csignal>
#include <initializer_list>
#include <tuple>

namespace weir {
namespace {

std::atomic<int> running_actions = 0;
std::atomic<bool> interrupted = false;

void OnInterrupt(int number) {
  if (running_actions > 0 && !interrupted.exchange(true)) return;
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

}  // namespace

void HandleInterrupts() {
  for (const int number : {SIGHUP, SIGINT, SIGTERM}) {
    // A program's own handler, or a shell's wish to ignore the signal, stays.
    if (const auto previous = std::signal(number, OnInterrupt); previous != SIG_DFL) {
      std::ignore = std::signal(number, previous);
    }
  }
}

bool Interrupted() { return interrupted; }

void Interrupt() { interrupted = true; }

void ForgetInterrupt() { interrupted = false; }

ActionScope::ActionScope() { ++running_actions; }

ActionScope::~ActionScope() { --running_actions; }

}  // namespace weir
