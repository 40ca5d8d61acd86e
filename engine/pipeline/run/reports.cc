// What run.h offers without running a step.

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "engine/pipeline/run/plan.h"
#include "engine/pipeline/run/run.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

std::string_view Word(StepOutcome::Result result) {
  switch (result) {
    case StepOutcome::Result::kRan:
      return "yes";
    case StepOutcome::Result::kSkipped:
      return "no";
    case StepOutcome::Result::kFailed:
      return "failed";
    case StepOutcome::Result::kNotReached:
      break;
  }
  return "stopped";
}

StepStatus StatusOf(const Wiring& wiring, int step, Intent intent) {
  using enum StepStatus::State;
  if (!intent.obstacles.empty()) return {kBlocked, std::move(intent.obstacles)};
  const bool is_lasting = IsLasting(wiring.step(step));
  if (!intent.may_run) {
    return is_lasting ? StepStatus() : StepStatus{kUpToDate, {"it has no product"}};
  }
  if (intent.cause >= 0 && (is_lasting || intent.reasons.empty())) {
    const std::string& cause = wiring.step(intent.cause).name;
    intent.reasons.push_back(is_lasting ? absl::StrCat(cause, " is out of date")
                                        : absl::StrCat(cause, " needs it"));
  }
  return {kOutOfDate, std::move(intent.reasons)};
}

}  // namespace

std::string SummaryTable(const std::vector<StepOutcome>& outcomes) {
  if (outcomes.empty()) return "";
  int width = 4;
  absl::Duration total;
  for (const StepOutcome& outcome : outcomes) {
    width = std::max(width, static_cast<int>(outcome.step.size()));
    total += outcome.elapsed;
  }
  std::string table;
  const auto add = [&](std::string_view step, std::string_view ran, std::string_view elapsed,
                       std::string_view share) {
    absl::StrAppendFormat(&table, "%-*s  %-7s  %9s  %10s\n", width, step, ran, elapsed, share);
  };
  add("step", "ran", "elapsed", "percentage");
  for (const StepOutcome& outcome : outcomes) {
    const double share =
        total > absl::ZeroDuration() ? absl::FDivDuration(outcome.elapsed, total) : 0;
    add(outcome.step, Word(outcome.result),
        absl::StrFormat("%.3f s", absl::ToDoubleSeconds(outcome.elapsed)),
        absl::StrFormat("%.1f%%", 100 * share));
  }
  return table;
}

absl::StatusOr<std::vector<StepStatus>> Survey(const Graph& graph, const RunOptions& options) {
  const Wiring wiring(graph, {});
  State state(graph.folder, options.state);
  Evidence evidence(wiring, state);
  WEIR_ASSIGN_OR_RETURN(const Request request, Request::For(Purpose::kExplain, wiring, options));
  WEIR_RETURN_IF_ERROR(evidence.Gather(request.chosen, false));
  std::vector<StepStatus> statuses;
  for (int step = 0; Intent& intent : MakePlan(wiring, evidence, request, {})) {
    statuses.push_back(StatusOf(wiring, step++, std::move(intent)));
  }
  return statuses;
}

absl::StatusOr<Stored> LastProduct(const Graph& graph, PortId port, const std::string& folder) {
  const std::optional<Product>& product = graph.port(port).product;
  if (!product.has_value()) return absl::NotFoundError(graph.NameOf(port) + " has no product");
  State state(graph.folder, folder);
  WEIR_ASSIGN_OR_RETURN(const Standing standing, Examine(state, product->path));
  if (standing.kind == Standing::Kind::kIntact) return AsStored(*product, *standing.making);
  const std::string problem = Explain(graph, *product, standing);
  return standing.needs_force() ? absl::FailedPreconditionError(problem)
                                : absl::NotFoundError(problem);
}

}  // namespace weir::pipeline
