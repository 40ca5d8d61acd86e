#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "engine/pipeline/products/commit.h"
#include "engine/pipeline/run/evidence.h"
#include "engine/pipeline/run/run.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

std::string_view WhyKept(const Standing& standing, bool force) {
  if (standing.kind == Standing::Kind::kForeign) return "Weir did not write it";
  if (standing.kind != Standing::Kind::kEdited) return "";
  // It may hold files that Weir did not write.
  if (standing.snapshot->is_folder) return "it was edited after Weir wrote it; remove it yourself";
  return force ? "" : "it was edited after Weir wrote it; remove it with --force";
}

}  // namespace

absl::StatusOr<std::vector<CleanedProduct>> Clean(const Graph& graph, const RunOptions& options) {
  WEIR_ASSIGN_OR_RETURN(const std::vector<int> named, FindAllSteps(graph, options.steps));
  std::vector<bool> steps(graph.nodes.size(), options.steps.empty());
  for (const int step : named) steps[step] = true;

  State state(graph.folder, options.state);
  const absl::Cleanup release = [&] { state.Release(); };
  const bool has_state = state.Exists();
  const std::vector<std::string> products = ProductsOfSteps(graph, steps);
  if (has_state) {
    WEIR_RETURN_IF_ERROR(state.Acquire(KeysOfSteps(graph, state, steps)));
    ClearDeadSites(products);
  }

  // All are examined first, so that a state which cannot be read stops it before any removal.
  std::vector<Standing> standings;
  for (const std::string& product : products) {
    WEIR_ASSIGN_OR_RETURN(standings.emplace_back(), Examine(state, product));
  }
  std::vector<CleanedProduct> cleaned;
  for (size_t index = 0; index < products.size(); ++index) {
    const Standing& standing = standings[index];
    const std::string_view why_kept = WhyKept(standing, options.force);
    if (has_state && why_kept.empty())
      WEIR_RETURN_IF_ERROR(Discard(state, products[index], standing));
    if (standing.kind == Standing::Kind::kMissing) continue;
    cleaned.push_back({graph.Shown(products[index]), std::string(why_kept)});
  }
  // A side effect's record stays, unless the step is named: cleaning must not send a message twice.
  for (const int step : named) {
    if (has_state) WEIR_RETURN_IF_ERROR(state.Remove(KeyOfStep(graph, step)));
  }
  for (int step = 0; step < std::ssize(steps); ++step) {
    if (steps[step] && KeepsProgress(graph.nodes[step].step)) {
      state.DropProgress(KeyOfStep(graph, step));
    }
  }
  return cleaned;
}

}  // namespace weir::pipeline
