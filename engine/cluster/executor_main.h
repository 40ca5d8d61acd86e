#pragma once

namespace weir {

// Call this first in main(). In a process that was started as an executor it runs the driver's
// tasks and never returns. In any other it does nothing.
void RunExecutorIfAsked();

}  // namespace weir
