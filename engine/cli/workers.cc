#include <algorithm>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "engine/cli/verb.h"
#include "engine/cluster/worker_survey.h"
#include "engine/plan/flags.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

struct Settings {
  std::vector<std::string> workers;
  std::string credentials;
  int wait_for = 0;
  int timeout = 300;
};

std::vector<Flag> Flags(Settings& settings) {
  return {
      {"workers", "HOST:PORT,...", "The workers to ask", SetList(settings.workers)},
      {"credentials", "DIR", "The cluster's certificates", SetText(settings.credentials)},
      {"wait-for", "N", "Wait until at least N workers are ready", SetCount(settings.wait_for),
       false},
      {"timeout", "SECONDS", "The longest wait (default: 300)", SetCount(settings.timeout), false},
  };
}

std::string Help() {
  Settings unused;
  return FlagHelp(Flags(unused));
}

void PrintTable(const std::vector<WorkerState>& workers) {
  size_t width = std::string_view("ADDRESS").size();
  for (const WorkerState& worker : workers) width = std::max(width, worker.address.size());
  const auto print_row = [width](std::string_view address, std::string_view state,
                                 std::string_view slots, std::string_view memory,
                                 std::string_view jobs) {
    std::cout << absl::StrFormat("%-*s  %-11s  %5s  %10s  %4s\n", width, address, state, slots,
                                 memory, jobs);
  };
  print_row("ADDRESS", "STATE", "SLOTS", "MEMORY", "JOBS");
  for (const WorkerState& worker : workers) {
    if (worker.reachable.ok()) {
      print_row(worker.address, worker.draining ? "draining" : "ready", absl::StrCat(worker.slots),
                FormatByteSize(worker.memory), absl::StrCat(worker.jobs));
    } else {
      print_row(worker.address, "unreachable", "-", "-", "-");
    }
  }
}

int CountReady(const std::vector<WorkerState>& workers) {
  return static_cast<int>(std::ranges::count_if(workers, [](const WorkerState& worker) {
    return worker.reachable.ok() && !worker.draining;
  }));
}

absl::StatusOr<std::vector<WorkerState>> AwaitWorkers(const Settings& settings) {
  const absl::Time deadline = absl::Now() + absl::Seconds(settings.timeout);
  while (true) {
    WEIR_ASSIGN_OR_RETURN(std::vector<WorkerState> workers,
                          SurveyWorkers(settings.workers, settings.credentials));
    if (CountReady(workers) >= settings.wait_for || absl::Now() >= deadline) return workers;
    absl::SleepFor(absl::Milliseconds(500));
  }
}

absl::Status ShowWorkers(absl::Span<const std::string> words) {
  Settings settings;
  WEIR_ASSIGN_OR_RETURN(const Arguments arguments, ParseFlags(words, Flags(settings)));
  if (!arguments.args.empty()) {
    return absl::InvalidArgumentError(absl::StrCat("unexpected argument ", arguments.args.front()));
  }
  if (settings.workers.empty()) return absl::InvalidArgumentError("give --workers or WEIR_WORKERS");

  WEIR_ASSIGN_OR_RETURN(const std::vector<WorkerState> workers, AwaitWorkers(settings));
  PrintTable(workers);
  std::vector<std::string> problems;
  if (const int ready = CountReady(workers); ready < settings.wait_for) {
    problems.push_back(absl::StrCat("after ", settings.timeout, " s, ", ready, " of ",
                                    settings.wait_for, " workers are ready"));
  } else if (settings.wait_for > 0) {
    return absl::OkStatus();
  }
  for (const WorkerState& worker : workers) {
    if (worker.reachable.ok()) continue;
    problems.push_back(absl::StrCat(worker.address, ": ", worker.reachable.message()));
  }
  return problems.empty() ? absl::OkStatus()
                          : absl::UnavailableError(absl::StrJoin(problems, "\n"));
}

}  // namespace

constinit const Verb kWorkers = {
    .name = "workers",
    .arguments = "--workers HOST:PORT,...",
    .summary = "Shows the state of a cluster's workers.",
    .examples =
        "  weir workers --workers a:7077,b:7077 --credentials secrets\n"
        "  weir workers --workers workers.example:7077 --wait-for 4\n",
    .flag_help = Help,
    .run = ShowWorkers,
};

}  // namespace weir::cli
