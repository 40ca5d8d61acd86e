#pragma once

// Brings a pipeline's products up to date.

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "engine/pipeline/graph/graph.h"
#include "engine/pipeline/model/value.h"

namespace weir {

struct RunOptions {
  std::vector<std::string> steps;  // These and what they need. None means all.
  // Runs the named steps, or else all, even if they are up to date, and lets them replace products
  // that Weir did not write or that someone has edited.
  bool force = false;
  // Otherwise it computes all that leads up to them, and writes no product and no state.
  bool side_effects = true;
  std::string state;  // A folder, local or on S3. Empty takes .weir in the pipeline's folder.
  int parallel = 0;   // The most steps at a time. 0 takes the slots, and at least 8.
  // Otherwise a value with no product is freed after its last reader, and Output() computes it
  // anew.
  bool keeps_outputs = true;
  bool computes_all = false;  // Also runs the steps that lead to no product and no side effect.
};

struct StepOutcome {
  enum class Result : uint8_t { kRan, kSkipped, kFailed, kNotReached };

  std::string step;
  Result result = Result::kNotReached;
  std::string reason;  // Why it had to run, or did not.
  absl::Duration elapsed;
};

namespace pipeline {

// One run of a graph. The context and the graph must outlive it, and it the values that it gives.
class Run {
 public:
  // `given` values stand in for their ports, whose steps do not run. With any, nothing is written.
  static std::unique_ptr<Run> Execute(Context& context, const Graph& graph,
                                      const RunOptions& options,
                                      std::map<PortId, Value> given = {});
  // A run of no step, for its Output(): that computes only what it needs, and writes nothing.
  static std::unique_ptr<Run> Inspect(Context& context, const Graph& graph,
                                      const RunOptions& options);
  virtual ~Run() = default;

  virtual const absl::Status& status() const = 0;
  // Of the chosen steps, in the graph's order. Empty if the run failed before any work.
  virtual const std::vector<StepOutcome>& outcomes() const = 0;
  // From this run, or from a product that is up to date, or else computed now with nothing written.
  // Not thread-safe.
  virtual absl::StatusOr<Value> Output(PortId port) = 0;
};

// The table of step, ran, elapsed and percentage.
std::string SummaryTable(const std::vector<StepOutcome>& outcomes);

struct StepStatus {
  // A blocked step makes a run fail before any work: one of its products is edited or foreign.
  enum class State : uint8_t { kUpToDate, kOutOfDate, kBlocked };

  State state = State::kUpToDate;
  std::vector<std::string> reasons;
};

// For each node, what a run would do. Writes nothing, and runs no step.
absl::StatusOr<std::vector<StepStatus>> Survey(const Graph& graph, const RunOptions& options);

// The port's product as a run left it, whatever has changed upstream since. Writes nothing.
// NotFound if there is none, and FailedPrecondition if it is edited or foreign.
absl::StatusOr<Stored> LastProduct(const Graph& graph, PortId port, const std::string& state);

struct CleanedProduct {
  std::string path;          // As Graph::Shown() gives it.
  std::string kept_because;  // Empty if it was removed.
};

// Removes the products that Weir wrote for `options.steps` alone, or for all steps, with their
// state. An edited product goes only with `options.force`, and a foreign one never. Lists each
// product that existed.
absl::StatusOr<std::vector<CleanedProduct>> Clean(const Graph& graph, const RunOptions& options);

}  // namespace pipeline
}  // namespace weir
