#include "engine/pipeline/run/plan.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

bool HasChecksOrContract(const Step& step) {
  const auto has_contract = [](const auto& port) { return port.contract.has_value(); };
  return std::ranges::any_of(step.inputs, has_contract) ||
         std::ranges::any_of(step.outputs, has_contract) ||
         std::ranges::any_of(step.outputs, [](const auto& port) { return !port.checks.empty(); });
}

class Planner {
 public:
  Planner(const Wiring& wiring, Evidence& evidence, const Request& request, const PortValues& known)
      : wiring_(wiring),
        evidence_(evidence),
        request_(request),
        known_(known),
        plan_(wiring.size()),
        awaited_(wiring.size(), -1) {}

  Plan Make() {
    AddGoals();
    do {
      FollowChanges();
    } while (FollowNeeds());
    for (int step = 0; step < wiring_.size(); ++step) {
      plan_[step].awaits_product = awaited_[step] >= 0;
      if (plan_[step].awaits_product) evidence_.Forget(step);
      if (request_.chosen[step]) FindObstacles(step);
    }
    return std::move(plan_);
  }

 private:
  void Require(int step, std::string reason) {
    plan_[step].reasons.push_back(std::move(reason));
    plan_[step].may_run = true;
  }

  void AddGoals() {
    if (const std::optional<PortId> port = request_.peeked; port.has_value()) {
      if (!wiring_.has_product(*port)) Require(port->step, "its output is asked for");
      return;
    }
    // Checks upstream of a lasting step are part of its fingerprint. Others have no record.
    std::vector<bool> feeds_lasting(wiring_.size());
    for (int step = wiring_.size() - 1; step >= 0; --step) {
      if (!request_.chosen[step]) continue;
      const Step& described = wiring_.step(step);
      if (IsLasting(described) || feeds_lasting[step]) {
        for (const Wiring::Edge& edge : wiring_.into(step)) feeds_lasting[edge.from.step] = true;
      } else if (HasChecksOrContract(described)) {
        Require(step, "it has no product, so its checks run every time");
      } else if (request_.computes_all) {
        Require(step, "it has no product");
      }
      if (IsLasting(described) && request_.forced[step]) Require(step, "it is forced");
      if (described.side_effect != SideEffect::kNo && request_.purpose == Purpose::kRehearse) {
        Require(step, "side effects are off");
      }
    }
  }

  // Whether an earlier pass of the same run has dealt with the step.
  bool HasKnownProducts(int step) const {
    if (request_.purpose != Purpose::kPeek) return false;
    for (int port = 0; port < std::ssize(wiring_.step(step).outputs); ++port) {
      if (wiring_.has_product({step, port}) && !known_.contains({step, port})) return false;
    }
    return true;
  }

  // Downstream, from each step that may remake a product.
  void FollowChanges() {
    for (int step = 0; step < wiring_.size(); ++step) {
      if (!request_.chosen[step]) continue;
      const bool is_lasting = IsLasting(wiring_.step(step));
      if (is_lasting && HasKnownProducts(step)) continue;
      for (const Wiring::Edge& edge : wiring_.into(step)) {
        const int source = edge.from.step;
        const bool remakes = IsLasting(wiring_.step(source)) && plan_[source].may_run;
        awaited_[step] = std::max(awaited_[step], remakes ? source : awaited_[source]);
      }
      Intent& intent = plan_[step];
      if (!is_lasting || intent.may_run) continue;
      intent.cause = awaited_[step];
      intent.reasons = evidence_.PlainReasons(step);
      // A step that must run anyway starts while its files are being read for their digests.
      if ((intent.reasons.empty() && intent.cause < 0) || request_.purpose == Purpose::kExplain) {
        intent.reasons.append_range(evidence_.Changes(step));
      }
      intent.may_run = !intent.reasons.empty() || intent.cause >= 0;
    }
  }

  // Upstream, to the values that no product holds. Returns whether that makes a lasting step run:
  // it is then run whole, since the value must fit its products, which could come out different.
  bool FollowNeeds() {
    bool has_more = false;
    for (int step = wiring_.size() - 1; step >= 0; --step) {
      if (!plan_[step].may_run) continue;
      for (const Wiring::Edge& edge : wiring_.into(step)) {
        if (wiring_.has_product(edge.from) || known_.contains(edge.from)) continue;
        Intent& source = plan_[edge.from.step];
        if (!IsLasting(wiring_.step(edge.from.step))) {
          source.may_run = true;
          source.cause = step;
        } else if (source.reasons.empty()) {
          has_more = true;
          Require(edge.from.step,
                  absl::StrCat(wiring_.step(step).name, " needs ",
                               wiring_.graph().NameOf(edge.from), ", which has no product"));
        }
      }
    }
    return has_more;
  }

  void FindObstacles(int step) {
    for (int port = 0; port < std::ssize(wiring_.step(step).outputs); ++port) {
      if (!wiring_.has_product({step, port})) continue;
      const Product& product = *wiring_.step(step).outputs[port].product;
      const Standing& standing = evidence_.standing({step, port});
      if (!standing.needs_force()) continue;
      std::vector<std::string>& obstacles = plan_[step].obstacles;
      if (standing.snapshot->is_folder && !product.path.ends_with('/')) {
        obstacles.push_back(
            absl::StrCat(wiring_.graph().Shown(product.path),
                         " is a folder that Weir did not write as it is now; choose another path "
                         "for the product, or move the folder away"));
      } else if (!request_.forced[step]) {
        obstacles.push_back(absl::StrCat(
            Explain(wiring_.graph(), product, standing), "; move it away, or replace it",
            standing.snapshot->is_folder ? ", and every file in it," : "", " with --force ",
            wiring_.step(step).name));
      }
    }
  }

  const Wiring& wiring_;
  Evidence& evidence_;
  const Request& request_;
  const PortValues& known_;
  Plan plan_;
  // By step: one upstream that may remake a product which its fingerprint depends on, or -1.
  std::vector<int> awaited_;
};

}  // namespace

absl::StatusOr<Request> Request::For(Purpose purpose, const Wiring& wiring,
                                     const RunOptions& options) {
  const std::vector<std::string>& names = options.steps;
  WEIR_ASSIGN_OR_RETURN(const std::vector<int> named, FindAllSteps(wiring.graph(), names));
  Request request = {.purpose = purpose,
                     .chosen = named.empty() && !names.empty() ? std::vector<bool>(wiring.size())
                                                               : wiring.Choose(named),
                     .forced = std::vector<bool>(wiring.size(), options.force && names.empty()),
                     .computes_all = options.computes_all};
  for (const int step : named) request.forced[step] = options.force;
  return request;
}

Plan MakePlan(const Wiring& wiring, Evidence& evidence, const Request& request,
              const PortValues& known) {
  return Planner(wiring, evidence, request, known).Make();
}

}  // namespace weir::pipeline
