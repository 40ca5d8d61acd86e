#include "engine/pipeline/run/run.h"

#include <algorithm>
#include <ranges>
#include <set>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "engine/driver/interrupt.h"
#include "engine/pipeline/evaluate/evaluate.h"
#include "engine/pipeline/run/schedule.h"
#include "engine/storage/machine.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

// Steps mostly wait, for their jobs or for a program, so there are more of them than CPUs.
size_t StepThreads(const Context& context, const RunOptions& options) {
  constexpr int kLeast = 8;
  if (options.parallel > 0) return options.parallel;
  return std::max(kLeast, context.options().slots > 0 ? context.options().slots : DefaultSlots());
}

class GraphRun final : public Run {
 public:
  GraphRun(Context& context, const Graph& graph, RunOptions options, PortValues given)
      : context_(context),
        graph_(graph),
        options_(std::move(options)),
        wiring_(graph, std::ranges::to<std::set>(std::views::keys(given))),
        state_(graph.folder, options_.state),
        values_(std::move(given)),
        threads_(StepThreads(context, options_)) {}

  void Execute() {
    const bool writes = options_.side_effects && values_.empty();
    const absl::StatusOr<Request> request =
        Request::For(writes ? Purpose::kRun : Purpose::kRehearse, wiring_, options_);
    if (!request.ok()) {
      status_ = request.status();
    } else {
      status_ = writes ? RunLocked(*request) : Carry(*request, outcomes_);
    }
  }

  const absl::Status& status() const override { return status_; }
  const std::vector<StepOutcome>& outcomes() const override { return outcomes_; }

  absl::StatusOr<Value> Output(PortId port) override {
    if (!values_.contains(port)) {
      std::vector<StepOutcome> unused;
      WEIR_RETURN_IF_ERROR(Carry({.purpose = Purpose::kPeek,
                                  .chosen = wiring_.Choose({port.step}),
                                  .forced = std::vector<bool>(wiring_.size()),
                                  .peeked = port},
                                 unused));
    }
    return values_.at(port);
  }

 private:
  absl::Status RunLocked(const Request& request) {
    const ActionScope action;
    const absl::Cleanup release = [&] { state_.Release(); };
    const std::vector<std::string> keys = KeysOfSteps(graph_, state_, request.chosen);
    if (!keys.empty()) locked_ = state_.Acquire(keys);
    if (absl::IsCancelled(locked_)) return locked_;
    if (locked_.ok()) ClearDeadSites(ProductsOfSteps(graph_, request.chosen));
    const absl::Status status = Carry(request, outcomes_);
    if (locked_.ok() && !outcomes_.empty()) DropFinishedProgress(request, status.ok());
    return status;
  }

  absl::Status Carry(const Request& request, std::vector<StepOutcome>& outcomes) {
    const ActionScope action;
    const bool writes = request.purpose == Purpose::kRun;
    WEIR_RETURN_IF_ERROR(evidence_.Gather(request.chosen, writes));
    Plan plan = MakePlan(wiring_, evidence_, request, values_);
    if (Interrupted()) return absl::CancelledError("interrupted");

    std::vector<bool> may_run(plan.size());
    for (int step = 0; step < wiring_.size(); ++step) {
      may_run[step] = plan[step].may_run;
      if (request.chosen[step] && !may_run[step]) AddProducts(crew_, step);
    }
    if (writes) {
      WEIR_RETURN_IF_ERROR(RefuseObstacles(plan));
      // A folder that is read-only and up to date is no fault.
      if (!KeysOfSteps(graph_, state_, may_run).empty()) WEIR_RETURN_IF_ERROR(locked_);
    }
    if (std::ranges::contains(may_run, true)) {
      WEIR_RETURN_IF_ERROR(Preflight(context_, graph_, may_run, values_));
    }
    if (writes) WEIR_RETURN_IF_ERROR(RestartForcedWork(request, plan));
    const Display display =
        request.peeked.has_value() ? Display() : Display(context_, graph_, request.chosen);
    PassResult result = RunPass(crew_, request, std::move(plan), display);
    outcomes = std::move(result.outcomes);
    return result.status;
  }

  absl::Status RefuseObstacles(const Plan& plan) const {
    Problems problems(graph_.file);
    for (int index = 0; index < wiring_.size(); ++index) {
      const Step& step = wiring_.step(index);
      for (const std::string& obstacle : plan[index].obstacles) {
        problems.Add(step.line, absl::StrCat("step ", step.name, ": ", obstacle));
      }
    }
    return problems.empty() ? absl::OkStatus() : problems.status();
  }

  // A forced step keeps nothing of earlier runs. If this run ends early, the next must go on with
  // it, so the records that would spare the step are put in doubt. Their products stay Weir's.
  absl::Status RestartForcedWork(const Request& request, const Plan& plan) {
    // By step: one that restarts and whose results reach it through no product, or -1.
    std::vector<int> restarted(wiring_.size(), -1);
    for (int step = 0; step < wiring_.size(); ++step) {
      if (!request.chosen[step]) continue;
      for (const Wiring::Edge& edge : wiring_.into(step)) {
        if (wiring_.has_product(edge.from)) continue;
        restarted[step] = std::max(restarted[step], restarted[edge.from.step]);
      }
      if (request.forced[step] && KeepsProgress(wiring_.step(step))) {
        WEIR_RETURN_IF_ERROR(locked_);
        state_.DropProgress(KeyOfStep(graph_, step));
        restarted[step] = step;
      }
      if (restarted[step] < 0 || plan[step].reasons.empty()) continue;
      WEIR_RETURN_IF_ERROR(DoubtRecords(
          step,
          absl::StrCat("a forced run of ", wiring_.step(restarted[step]).name, " did not finish")));
    }
    return absl::OkStatus();
  }

  absl::Status DoubtRecords(int step, const std::string& doubt) {
    std::vector<bool> only(wiring_.size());
    only[step] = true;
    for (const std::string& key : KeysOfSteps(graph_, state_, only)) {
      WEIR_ASSIGN_OR_RETURN(Record record, state_.Load(key));
      for (Making& making : record.makings) making.fingerprint.doubt = doubt;
      if (!record.makings.empty()) WEIR_RETURN_IF_ERROR(state_.Save(record));
    }
    // A commit writes these again, as the version that it is about to replace.
    for (PortId port = {step, 0}; port.port < std::ssize(wiring_.step(step).outputs); ++port.port) {
      std::optional<Making>& making = evidence_.standing(port).making;
      if (making.has_value()) making->fingerprint.doubt = doubt;
    }
    return absl::OkStatus();
  }

  // Without a product, a step's work is safe only once all that reads it has succeeded.
  void DropFinishedProgress(const Request& request, bool has_succeeded) const {
    using enum StepOutcome::Result;
    auto outcome = outcomes_.begin();
    for (int step = 0; step < wiring_.size(); ++step) {
      if (!request.chosen[step]) continue;
      const StepOutcome::Result result = (outcome++)->result;
      const bool is_done = result == kRan || result == kSkipped;
      const Step& described = wiring_.step(step);
      if (KeepsProgress(described) && is_done && (has_succeeded || HasProduct(described))) {
        state_.DropProgress(KeyOfStep(graph_, step));
      }
    }
  }

  Context& context_;
  const Graph& graph_;
  const RunOptions options_;
  const Wiring wiring_;
  State state_;
  Evidence evidence_{wiring_, state_};
  StepRunner runner_{context_, graph_, evidence_, state_};
  PortValues values_;
  ThreadPool threads_;
  const Crew crew_ = {wiring_, evidence_, runner_, threads_, values_, options_};

  absl::Status locked_;
  absl::Status status_;
  std::vector<StepOutcome> outcomes_;
};

}  // namespace

std::unique_ptr<Run> Run::Execute(Context& context, const Graph& graph, const RunOptions& options,
                                  std::map<PortId, Value> given) {
  auto run = std::make_unique<GraphRun>(context, graph, options, std::move(given));
  run->Execute();
  return run;
}

std::unique_ptr<Run> Run::Inspect(Context& context, const Graph& graph, const RunOptions& options) {
  return std::make_unique<GraphRun>(context, graph, options, PortValues());
}

}  // namespace weir::pipeline
