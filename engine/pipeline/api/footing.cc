#include "engine/pipeline/api/footing.h"

#include <optional>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"

namespace weir::pipeline {
namespace {

std::optional<Snapshot> Look(const Product& product) {
  absl::StatusOr<Snapshot> snapshot = Snapshot::OfProduct(product.path);
  if (!snapshot.ok()) return std::nullopt;
  // A new link or mode changes this time, and no content.
  for (SeenFile& file : snapshot->files) file.stamp.ctime_ns = 0;
  return *std::move(snapshot);
}

}  // namespace

Footing::Footing(const Graph& graph, const Run& run, const RunOptions& options,
                 std::set<PortId> given)
    : graph_(graph), held_(std::move(given)) {
  const bool wrote = options.side_effects && held_.empty();
  std::set<std::string_view> ran;
  for (const StepOutcome& outcome : run.outcomes()) {
    if (outcome.result == StepOutcome::Result::kRan) ran.insert(outcome.step);
  }
  for (int step = 0; step < std::ssize(graph.nodes); ++step) {
    const Graph::Node& node = graph.nodes[step];
    const bool has_run = ran.contains(node.step.name);
    for (int port = 0; port < std::ssize(node.step.outputs); ++port) {
      const std::optional<Product>& product = node.step.outputs[port].product;
      if (product.has_value() && (wrote || !has_run)) {
        if (auto seen = Look(*product)) products_.emplace(PortId{step, port}, *std::move(seen));
      } else if (has_run && !node.logic->is_lazy() && options.keeps_outputs) {
        held_.insert({step, port});
      }
    }
  }
}

absl::Status Footing::Check(PortId port) const {
  std::set<PortId> passed = held_;
  for (std::vector<PortId> pending = {port}; !pending.empty();) {
    const PortId next = pending.back();
    pending.pop_back();
    if (!passed.insert(next).second) continue;
    const auto seen = products_.find(next);
    if (seen == products_.end()) {
      pending.append_range(graph_.nodes[next.step].sources);
    } else if (const Product& product = *graph_.port(next).product; Look(product) != seen->second) {
      return absl::FailedPreconditionError(absl::StrCat(
          "the output of ", graph_.NameOf(port), " comes from ", graph_.Shown(product.path),
          ", which has been replaced or removed since this run; get the output before the next ",
          "run, or give each run its own path, with a ${parameter} in it"));
    }
  }
  return absl::OkStatus();
}

}  // namespace weir::pipeline
