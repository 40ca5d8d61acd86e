#pragma once

namespace weir {

// From now on, a fatal signal, std::terminate(), a failed CHECK or a call of exit() writes its
// cause and the thread's task, stack and record to `report`, and ends the process. A stack
// overflow is reported only on a thread that has called sigaltstack(), as this one then has.
void InstallCrashReporter(int report);

}  // namespace weir
