#pragma once

// Ctrl-C and SIGTERM. During an action they cancel it, so that it can remove what it has staged.
// At any other time, or a second time, they end the process as usual.

namespace weir {

void HandleInterrupts();
bool Interrupted();

// For a process that outlives the work that it cancels. The second REQUIRES: that work has ended.
void Interrupt();
void ForgetInterrupt();

class ActionScope {
 public:
  ActionScope();
  ActionScope(const ActionScope&) = delete;
  ActionScope& operator=(const ActionScope&) = delete;
  ~ActionScope();
};

}  // namespace weir
