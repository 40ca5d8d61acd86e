#include <malloc.h>
#include <pthread.h>

#include <csignal>
#include <iostream>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "engine/plan/flags.h"
#include "engine/version/version.h"
#include "worker/event_log.h"
#include "worker/settings.h"
#include "worker/worker.h"

namespace weir {
namespace {

constexpr int kFailed = 1;
constexpr int kWrongUsage = 2;

int Fail(int exit_status, std::string_view message) {
  std::cerr << "weir-worker: " << message << "\n";
  return exit_status;
}

// Blocked before any thread starts, so that only sigwait() takes them.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// Otherwise each chunk that is served gets fresh pages from the kernel, and faults on every one.
void KeepFreedChunks() {
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
}

// SIGTERM starts a drain. SIGINT, or a second signal, stops at once.
void ServeUntilStopped(Worker& worker, const sigset_t& signals, absl::Duration grace) {
  int signal = 0;
  sigwait(&signals, &signal);
  if (signal != SIGTERM) return;
  worker.Drain();
  LogEvent("draining", {{"grace", absl::FormatDuration(grace)}});
  const absl::Time deadline = absl::Now() + grace;
  const timespec poll_interval = absl::ToTimespec(absl::Milliseconds(20));
  while (worker.sessions() > 0 && absl::Now() < deadline) {
    if (sigtimedwait(&signals, nullptr, &poll_interval) > 0) return;
  }
}

int WorkerMain(const std::vector<std::string>& words) {
  WorkerSettings settings;
  bool wants_version = false;
  std::vector<Flag> flags = WorkerFlags(settings);
  flags.push_back({.name = "version",
                   .help = "print the version",
                   .set = SetSwitch(wants_version),
                   .has_variable = false});
  const absl::StatusOr<Arguments> arguments = ParseFlags(words, flags);
  if (!arguments.ok()) return Fail(kWrongUsage, arguments.status().message());
  if (arguments->help) {
    std::cout
        << "Usage: weir-worker [flags]\n\n"
           "Runs the tasks of Weir jobs, for drivers that hold the cluster's credentials.\n"
           "Each flag is also a variable: --slots is WEIR_SLOTS.\n\n"
        << FlagHelp(flags)
        << "\nExamples:\n"
           "  weir-worker --slots 4 --memory 8GiB\n"
           "  weir-worker --listen 0.0.0.0:7077 --credentials secrets --monitor 0.0.0.0:9090\n";
    return 0;
  }
  if (wants_version) {
    std::cout << "weir-worker " << kVersion << "\n";
    return 0;
  }
  if (!arguments->args.empty()) {
    return Fail(kWrongUsage, "unexpected argument " + arguments->args.front() + "; see --help");
  }

  KeepFreedChunks();
  LogLibraryMessages();
  const sigset_t signals = BlockStopSignals();
  absl::StatusOr<std::unique_ptr<Worker>> worker = Worker::Start(settings);
  if (!worker.ok()) return Fail(kFailed, worker.status().message());
  std::cout << "weir-worker listening on " << (*worker)->address().ToString() << "\n" << std::flush;
  ServeUntilStopped(**worker, signals, settings.grace);
  worker->reset();
  LogEvent("stopped");
  return 0;
}

}  // namespace
}  // namespace weir

int main(int argc, char** argv) { return weir::WorkerMain({argv + 1, argv + argc}); }
