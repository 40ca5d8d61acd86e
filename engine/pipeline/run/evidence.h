#pragma once

// What a run has found out about its steps: their products, their records, and all that their
// results depend on.

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/products/standing.h"
#include "engine/pipeline/run/wiring.h"
#include "engine/pipeline/state/state.h"

namespace weir::pipeline {

// The key of what the state holds for a step itself: a side effect's record, and progress.
std::string KeyOfStep(const Graph& graph, int step);
// All that a run of these steps may write.
std::vector<std::string> KeysOfSteps(const Graph& graph, const State& state,
                                     const std::vector<bool>& steps);

// "out/a.csv is missing", and so on. REQUIRES: it is not intact.
std::string Explain(const Graph& graph, const Product& product, const Standing& standing);
// The product as its step left it.
Stored AsStored(const Product& product, const Making& making);

// After Gather(), each step may be used on a thread of its own, once no thread changes the
// standings upstream of it.
class Evidence {
 public:
  Evidence(const Wiring& wiring, State& state);

  // Looks at those of the `steps` that it has not yet, and starts to read their files. Unless
  // `will_record`, it leaves out what there is no record to compare with.
  absl::Status Gather(const std::vector<bool>& steps, bool will_record);

  // REQUIRES: the port has a product.
  Standing& standing(PortId port) { return steps_[port.step].standings[port.port]; }

  // Why the step must run, whatever its fingerprint is. Reads nothing.
  std::vector<std::string> PlainReasons(int step) const;
  // How the step differs from its record, if it has one. Waits for the digests of its files.
  std::vector<std::string> Changes(int step);

  // Remembered until Forget(), which must follow a change of a product upstream.
  std::shared_ptr<const Fingerprint> FingerprintOf(int step);
  void Forget(int step);
  // Looks at the step's files again, since steps upstream may have made them.
  // REQUIRES: its fingerprint is not remembered.
  void Refresh(int step);

  // For the record of a step that has just run. It is in doubt if a file changed under the step,
  // and an error if a product did.
  absl::StatusOr<Fingerprint> Confirm(int step);

 private:
  struct Files {
    std::string name;  // For users.
    std::string role;  // Tells them from the step's other files, wherever the project lies.
    std::string pattern;
    absl::StatusOr<Snapshot> snapshot;
  };
  struct Findings {
    bool has_records = false;
    std::vector<Standing> standings;  // By port.
    std::optional<Making> effect;

    bool has_ingredients = false;
    Ingredients ingredients;
    std::vector<Files> files;

    std::shared_ptr<const Fingerprint> fingerprint;  // Guarded by `mu_`.
  };

  absl::Status GatherRecords(int step);
  void GatherIngredients(int step);
  // With which the step's fingerprint is compared. Null if there is none.
  const Making* LastMaking(int step) const;
  std::shared_ptr<const Fingerprint> Remembered(int step);
  // REQUIRES: those of its sources with no product are remembered.
  Fingerprint Compute(int step);
  bool HaveChanged(const Files& files);
  absl::Status CheckNotReplaced(PortId port);

  const Wiring& wiring_;
  const Graph& graph_;
  State& state_;
  std::vector<Findings> steps_;
  std::mutex mu_;
};

}  // namespace weir::pipeline
