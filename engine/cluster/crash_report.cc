#include "engine/cluster/crash_report.h"

#include <pthread.h>
#include <unistd.h>
#include <unwind.h>

#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <initializer_list>
#include <string_view>
#include <tuple>

#include "absl/base/no_destructor.h"
#include "absl/debugging/symbolize.h"
#include "absl/log/log_entry.h"
#include "absl/log/log_sink.h"
#include "absl/log/log_sink_registry.h"
#include "engine/cluster/executor_process.h"
#include "engine/executor/executor.h"

// Until a report has its cause and stack, a signal handler takes no lock and allocates nothing.
namespace weir {
namespace {

struct FatalSignal {
  int number;
  std::string_view name;
};

constexpr std::array kFatalSignals = std::to_array<FatalSignal>({
    {SIGSEGV, "a segmentation fault (SIGSEGV)"},
    {SIGBUS, "a bus error (SIGBUS)"},
    {SIGFPE, "an arithmetic fault (SIGFPE)"},
    {SIGILL, "an illegal instruction (SIGILL)"},
    {SIGTRAP, "a trap (SIGTRAP)"},
    {SIGABRT, "an abort (SIGABRT)"},
});

constexpr int kMaxFrames = 32;
// These end a report that hangs, as it may in a process whose memory is damaged.
constexpr unsigned kReportSeconds = 10;
constexpr unsigned kRecordSeconds = 1;

int report_file = -1;
pid_t executor_pid = 0;
std::atomic<pthread_t> reporting_thread = 0;

void Write(std::initializer_list<std::string_view> pieces) {
  for (const std::string_view piece : pieces) {
    std::ignore = write(report_file, piece.data(), piece.size());
  }
}

class Digits {
 public:
  explicit Digits(uint64_t value, int base = 10)
      : size_(std::to_chars(text_.begin(), text_.end(), value, base).ptr - text_.begin()) {}
  std::string_view view() const { return {text_.data(), size_}; }

 private:
  std::array<char, 20> text_ = {};
  size_t size_;
};

struct Walk {
  bool in_handler;  // The frames so far are the signal handler's own.
  int frames = 0;
};

_Unwind_Reason_Code WriteFrame(_Unwind_Context* context, void* state) {
  Walk& walk = *static_cast<Walk*>(state);
  int interrupted = 0;
  const uintptr_t address = _Unwind_GetIPInfo(context, &interrupted);
  if (interrupted != 0) walk.in_handler = false;
  if (walk.in_handler || address == 0) return _URC_NO_REASON;

  // A return address may already belong to the next function.
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the unwinder gives addresses as integers.
  const auto* code = reinterpret_cast<const void*>(interrupted != 0 ? address : address - 1);
  std::array<char, 512> name = {};
  if (absl::Symbolize(code, name.data(), name.size())) {
    Write({"\n    at ", name.data()});
  } else {
    Write({"\n    at 0x", Digits(address, 16).view()});
  }
  return ++walk.frames < kMaxFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

// Writes the process's one report. Another thread that fails meanwhile waits here for the end.
void Report(std::initializer_list<std::string_view> cause, bool in_handler = false) {
  if (getpid() != executor_pid) return;
  if (pthread_t first = 0; !reporting_thread.compare_exchange_strong(first, pthread_self())) {
    if (first == pthread_self()) return;
    while (true) pause();
  }
  alarm(kReportSeconds);
  const RunningTask task = CurrentTask();
  Write({kCulpritMark, Digits(task.attempt).view(), "\nthe executor crashed"});
  if (*task.user_code != '\0') Write({" in ", task.user_code});
  if (task.attempt != 0) Write({", on partition ", Digits(task.partition).view(), ","});
  Write({" with "});
  Write(cause);
  Walk walk = {in_handler};
  _Unwind_Backtrace(WriteFrame, &walk);
  alarm(kRecordSeconds);
  Write({DescribeCurrentRecord()});
}

void OnSignal(int number, siginfo_t* info, void* /*context*/) {
  const bool has_address = info->si_code > 0 && (number == SIGSEGV || number == SIGBUS);
  const Digits address(reinterpret_cast<uintptr_t>(info->si_addr), 16);
  for (const FatalSignal& fatal : kFatalSignals) {
    if (fatal.number != number) continue;
    Report({fatal.name, has_address ? " at address 0x" : "", has_address ? address.view() : ""},
           /*in_handler=*/true);
  }
  std::ignore = std::signal(number, SIG_DFL);
  std::ignore = std::raise(number);
}

[[noreturn]] void OnTerminate() {
  if (const std::exception_ptr exception = std::current_exception()) {
    try {
      std::rethrow_exception(exception);
    } catch (const std::exception& error) {
      Report({"an uncaught exception: ", error.what()});
    } catch (...) {
      Report({"an uncaught exception that is no std::exception"});
    }
  } else {
    Report({"a call of std::terminate()"});
  }
  std::abort();
}

void OnExit(int status, void* /*argument*/) {
  if (getpid() != executor_pid) return;
  Report({"a call of exit(", Digits(status & 0xff).view(), ")"});
  std::ignore = std::fflush(stdout);
  _exit(status);
}

// Without this, the text of a failed CHECK would reach only the worker's own log.
class FatalLogSink final : public absl::LogSink {
 public:
  void Send(const absl::LogEntry& entry) override {
    if (entry.log_severity() != absl::LogSeverity::kFatal) return;
    Report({"a fatal error at ", entry.source_basename(), ":", Digits(entry.source_line()).view(),
            ": ", entry.text_message()});
  }
};

}  // namespace

void InstallCrashReporter(int report) {
  report_file = report;
  executor_pid = getpid();

  static std::array<char, size_t{128} << 10> handler_stack;
  const stack_t stack = {.ss_sp = handler_stack.data(), .ss_size = handler_stack.size()};
  sigaltstack(&stack, nullptr);

  struct sigaction action = {};
  action.sa_sigaction = OnSignal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const FatalSignal& fatal : kFatalSignals) sigaction(fatal.number, &action, nullptr);

  std::set_terminate(OnTerminate);
  on_exit(OnExit, nullptr);
  static absl::NoDestructor<FatalLogSink> sink;
  absl::AddLogSink(sink.get());
}

}  // namespace weir
