#include "engine/pipeline/run/schedule.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/time/clock.h"
#include "engine/driver/interrupt.h"
#include "engine/pipeline/evaluate/evaluate.h"

// News travels downstream, and demand upstream. A step is *settled* once the products that stand
// for it are final: its own, or else those upstream. A lasting step whose sources have settled is
// judged. If it has to run, it *wants* the steps with no product that feed it, and starts once
// their values are there. One thread decides all this, and others do what takes time.
namespace weir::pipeline {
namespace {

using Result = StepOutcome::Result;

// Lazy tables nest as subqueries do, so a longer chain is cut by a cache.
constexpr int kMostNestedSteps = 100;
constexpr const char* kUpToDate = "it is up to date";
constexpr const char* kNotNeeded = "no step that ran needs it";

class Pass {
 public:
  Pass(const Crew& crew, const Request& request, Plan plan, const Display& display)
      : crew_(crew),
        wiring_(crew.wiring),
        request_(request),
        display_(display),
        plan_(std::move(plan)) {}

  PassResult Run() {
    for (int step = 0; step < wiring_.size(); ++step) {
      if (!request_.chosen[step]) continue;
      steps_[step].unsettled = static_cast<int>(wiring_.into(step).size());
      if (steps_[step].unsettled == 0) Later(&Pass::Consider, step);
      if (!plan_[step].may_run) continue;
      for (const Wiring::Edge& edge : wiring_.into(step)) ++steps_[edge.from.step].readers;
    }
    while (const Event event = NextEvent()) event();
    return {Verdict(), Outcomes()};
  }

 private:
  using Event = std::function<void()>;

  struct Progress {
    int unsettled = 0;  // Edges into it.
    int missing = 0;    // Edges into it whose value it waits for.
    int readers = 0;    // Edges out of it to steps that may still run.
    int depth = 0;      // The longest chain of steps with no product that ends in it.
    bool is_wanted = false;
    bool is_over = false;
    std::vector<int> waiting;  // For its values, once for each edge.
    StepOutcome outcome;
    absl::Status error;
  };

  // Through the queue, since a long chain would overflow the stack.
  void Later(void (Pass::*handle)(int), int step) {
    const std::scoped_lock lock(mu_);
    events_.emplace_back([=, this] { (this->*handle)(step); });
  }

  // `work` returns what to do with its result.
  void OnAnotherThread(std::function<Event()> work) {
    const std::scoped_lock lock(mu_);
    ++working_;
    crew_.threads.Add([this, work = std::move(work)]() mutable {
      Event event = Interrupted() ? nullptr : work();
      work = nullptr;
      const std::scoped_lock done(mu_);
      if (event != nullptr) events_.push_back(std::move(event));
      --working_;
      changed_.notify_one();
    });
  }

  // Null at the end.
  Event NextEvent() {
    std::unique_lock lock(mu_);
    changed_.wait(lock, [&] { return !events_.empty() || working_ == 0; });
    if (events_.empty()) return nullptr;
    Event event = std::move(events_.front());
    events_.pop_front();
    return event;
  }

  bool IsLasting(int step) const { return pipeline::IsLasting(wiring_.step(step)); }
  bool MustRun(int step) const { return !plan_[step].reasons.empty(); }

  // Its sources have settled.
  void Consider(int step) {
    if (!plan_[step].awaits_product || !StartsProgram(wiring_.step(step))) return Judge(step);
    OnAnotherThread([this, step]() -> Event {
      crew_.evidence.Refresh(step);
      return [this, step] { Judge(step); };
    });
  }

  void Judge(int step) {
    if (!IsLasting(step)) Settle(step);
    if (MustRun(step)) return Want(step);
    if (!IsLasting(step)) {
      if (!plan_[step].may_run) End(step, Result::kSkipped, kNotNeeded);
      return;
    }
    if (!plan_[step].may_run) return Skip(step);
    OnAnotherThread([this, step]() -> Event {
      return [this, step, changes = crew_.evidence.Changes(step)] {
        plan_[step].reasons = changes;
        if (MustRun(step)) return Want(step);
        AddProducts(crew_, step);
        Skip(step);
      };
    });
  }

  void Settle(int step) {
    for (const Wiring::Edge& edge : wiring_.out_of(step)) {
      if (request_.chosen[edge.to] && --steps_[edge.to].unsettled == 0) {
        Later(&Pass::Consider, edge.to);
      }
    }
  }

  void Skip(int step) {
    End(step, Result::kSkipped, kUpToDate);
    Settle(step);
  }

  void Want(int step) {
    Progress& progress = steps_[step];
    if (std::exchange(progress.is_wanted, true)) return;
    for (const Wiring::Edge& edge : wiring_.into(step)) {
      if (crew_.values.contains(edge.from)) continue;
      if (steps_[edge.from.step].is_over) return Abandon(step);
      ++progress.missing;
      steps_[edge.from.step].waiting.push_back(step);
      Later(&Pass::Want, edge.from.step);
    }
    if (progress.missing == 0) Start(step);
  }

  bool ComputesNow(PortId port) const {
    const Step& step = wiring_.step(port.step);
    const OutputPort& output = step.outputs[port.port];
    const bool is_checked = request_.purpose != Purpose::kPeek;
    size_t uses = is_checked && !output.checks.empty() ? 1 : 0;
    for (const auto& [from, to] : wiring_.out_of(port.step)) {
      if (from != port || !plan_[to].may_run || steps_[to].is_over) continue;
      const Step& reader = wiring_.step(to);
      // A fault in it must show before the effect starts, which may never read it.
      if (reader.side_effect != SideEffect::kNo) return true;
      uses += std::max<size_t>(1, reader.outputs.size());  // Each may be a lazy table of its own.
    }
    // Only its rows can tell whether a cast holds, and a reader may skip some of them.
    const bool casts =
        is_checked && output.contract.has_value() && output.contract->mode == Contract::Mode::kCast;
    if (uses == 0) return casts;
    if (step.kind == "read") return false;  // Reading it again is cheaper than a cache.
    return casts || uses > 1 || steps_[port.step].depth % kMostNestedSteps == 0;
  }

  std::string WhyItRuns(int step) const {
    if (MustRun(step)) return absl::StrJoin(plan_[step].reasons, "; ");
    return absl::StrCat(wiring_.step(steps_[step].waiting.front()).name, " needs it");
  }

  void Start(int step) {
    const Graph::Node& node = wiring_.graph().nodes[step];
    int deepest = 0;
    for (const auto& [from, to] : wiring_.into(step)) {
      if (!wiring_.has_product(from)) deepest = std::max(deepest, steps_[from.step].depth);
    }
    steps_[step].depth = deepest + 1;
    Assignment assignment = {.step = step, .purpose = request_.purpose};
    for (size_t input = 0; input < node.sources.size(); ++input) {
      assignment.inputs.emplace(node.step.inputs[input].name, crew_.values.at(node.sources[input]));
    }
    for (int port = 0; port < std::ssize(node.step.outputs); ++port) {
      assignment.computes_now.push_back(ComputesNow({step, port}));
    }
    OnAnotherThread([this, step, reason = WhyItRuns(step),
                     assignment = std::move(assignment)]() mutable -> Event {
      const StepScope scope(wiring_.step(step).name);
      display_.Started(step, reason);
      const absl::Time start = absl::Now();
      absl::StatusOr<std::vector<Value>> values = crew_.runner.Run(std::move(assignment));
      return [this, step, values = std::move(values), elapsed = absl::Now() - start] {
        steps_[step].outcome.elapsed = elapsed;
        values.ok() ? Succeed(step, *values) : Fail(step, values.status());
      };
    });
  }

  void Succeed(int step, const std::vector<Value>& values) {
    for (int port = 0; port < std::ssize(values); ++port) {
      if (wiring_.is_given({step, port})) continue;
      crew_.values.insert_or_assign({step, port}, values[port]);
    }
    const bool is_held_back =
        wiring_.step(step).side_effect != SideEffect::kNo && request_.purpose != Purpose::kRun;
    End(step, is_held_back ? Result::kSkipped : Result::kRan, WhyItRuns(step));
    for (const int reader : steps_[step].waiting) {
      if (--steps_[reader].missing == 0 && !steps_[reader].is_over) Start(reader);
    }
    if (IsLasting(step)) Settle(step);
  }

  void Fail(int step, const absl::Status& error) {
    if (Interrupted()) return End(step, Result::kNotReached, "it was interrupted");
    steps_[step].error = InStep(wiring_.step(step), error);
    End(step, Result::kFailed, std::string(error.message()));
    for (const int reader : steps_[step].waiting) Later(&Pass::Abandon, reader);
  }

  // A value that it needs will not come.
  void Abandon(int step) {
    End(step, Result::kNotReached, "");
    for (const int reader : steps_[step].waiting) Later(&Pass::Abandon, reader);
  }

  void End(int step, Result result, std::string reason) {
    Progress& progress = steps_[step];
    if (std::exchange(progress.is_over, true)) return;
    progress.outcome.result = result;
    progress.outcome.reason = std::move(reason);
    display_.Ended(step, progress.outcome);
    if (!plan_[step].may_run) return;
    if (progress.readers == 0) Release(step);
    for (const Wiring::Edge& edge : wiring_.into(step)) {
      if (--steps_[edge.from.step].readers == 0) Later(&Pass::Release, edge.from.step);
    }
  }

  // No step will read it any more.
  void Release(int step) {
    const Progress& progress = steps_[step];
    if (!progress.is_wanted && !MustRun(step) && !IsLasting(step)) {
      End(step, Result::kSkipped, kNotNeeded);
    }
    if (crew_.options.keeps_outputs && !wiring_.graph().nodes[step].logic->is_lazy()) return;
    for (PortId port = {step, 0}; port.port < std::ssize(wiring_.step(step).outputs); ++port.port) {
      if (!wiring_.has_product(port) && !wiring_.is_given(port) && port != request_.peeked) {
        crew_.values.erase(port);
      }
    }
  }

  absl::Status Verdict() const {
    std::vector<absl::Status> errors;
    bool is_complete = true;
    for (int step = 0; step < wiring_.size(); ++step) {
      if (!steps_[step].error.ok()) errors.push_back(steps_[step].error);
      is_complete &= !plan_[step].may_run || steps_[step].outcome.result != Result::kNotReached;
    }
    if (errors.empty()) return is_complete ? absl::OkStatus() : absl::CancelledError("interrupted");
    if (errors.size() == 1) return errors[0];
    const auto message = [](std::string* out, const absl::Status& error) {
      out->append(error.message());
    };
    return {errors[0].code(),
            absl::StrCat(errors.size(), " steps failed:\n", absl::StrJoin(errors, "\n", message))};
  }

  std::vector<StepOutcome> Outcomes() const {
    std::vector<StepOutcome> outcomes;
    for (int step = 0; step < wiring_.size(); ++step) {
      if (!request_.chosen[step]) continue;
      StepOutcome& outcome = outcomes.emplace_back(steps_[step].outcome);
      outcome.step = wiring_.step(step).name;
      if (!outcome.reason.empty()) continue;
      if (plan_[step].may_run) {
        outcome.reason = Interrupted() ? "the run was interrupted" : "another step failed";
      } else {
        outcome.result = Result::kSkipped;
        outcome.reason = IsLasting(step) ? kUpToDate : kNotNeeded;
      }
      display_.Ended(step, outcome);
    }
    return outcomes;
  }

  const Crew& crew_;
  const Wiring& wiring_;
  const Request& request_;
  const Display& display_;
  Plan plan_;
  std::vector<Progress> steps_ = std::vector<Progress>(wiring_.size());

  std::mutex mu_;  // Guards the two at the end.
  std::condition_variable changed_;
  std::deque<Event> events_;
  int working_ = 0;
};

}  // namespace

PassResult RunPass(const Crew& crew, const Request& request, Plan plan, const Display& display) {
  return Pass(crew, request, std::move(plan), display).Run();
}

void AddProducts(const Crew& crew, int step) {
  for (PortId port = {step, 0}; port.port < std::ssize(crew.wiring.step(step).outputs);
       ++port.port) {
    if (!crew.wiring.has_product(port) || crew.values.contains(port)) continue;
    crew.values.emplace(port, AsStored(*crew.wiring.graph().port(port).product,
                                       *crew.evidence.standing(port).making));
  }
}

}  // namespace weir::pipeline
