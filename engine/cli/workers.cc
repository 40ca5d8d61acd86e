#include <algorithm>
#include <iostream>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "engine/cli/verb.h"
#include "engine/cluster/worker_survey.h"
#include "engine/plan/flags.h"
#include "engine/plan/options.h"
#include "serde/status.h"

namespace weir::cli {
namespace {

std::vector<Flag> Flags(Options& options) {
  return {{"workers", "HOST:PORT,...", "the workers to ask", SetList(options.workers)},
          {"credentials", "DIR", "the cluster's certificates", SetText(options.credentials)}};
}

std::string Help() {
  Options unused;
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

absl::Status ShowWorkers(absl::Span<const std::string> words) {
  Options options;
  WEIR_ASSIGN_OR_RETURN(const Arguments arguments, ParseFlags(words, Flags(options)));
  if (!arguments.args.empty()) {
    return absl::InvalidArgumentError(absl::StrCat("unexpected argument ", arguments.args.front()));
  }
  if (options.workers.empty()) return absl::InvalidArgumentError("give --workers or WEIR_WORKERS");

  WEIR_ASSIGN_OR_RETURN(const std::vector<WorkerState> workers,
                        SurveyWorkers(options.workers, options.credentials));
  PrintTable(workers);
  std::vector<std::string> problems;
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
    .flag_help = Help,
    .run = ShowWorkers,
};

}  // namespace weir::cli
