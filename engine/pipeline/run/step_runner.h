#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/products/commit.h"
#include "engine/pipeline/run/evidence.h"
#include "engine/pipeline/run/plan.h"
#include "engine/storage/scratch_folder.h"

namespace weir::pipeline {

struct Assignment {
  int step = 0;
  Purpose purpose = Purpose::kRun;
  Values inputs;
  // By port: a lazy table is computed now and cached, since several or none will read it.
  std::vector<bool> computes_now;
};

// Runs one step at a time on each thread: stages its products, checks them, and commits them or
// leaves them in scratch. The values that it gives may lie in scratch, which lasts as long as it.
class StepRunner {
 public:
  StepRunner(Context& context, const Graph& graph, Evidence& evidence, State& state)
      : context_(context), graph_(graph), evidence_(evidence), state_(state) {}

  // Returns a value for each output port.
  absl::StatusOr<std::vector<Value>> Run(Assignment assignment);

 private:
  // Where one product is made.
  struct Stage {
    std::unique_ptr<Site> site;    // Null if it will not be committed.
    std::optional<Product> local;  // For the step to write.
    std::optional<Product> table;  // For tasks to write. Empty if they have nowhere.
  };

  absl::StatusOr<std::string> NewScratchFolder();
  absl::StatusOr<Stage> NewStage(const Product& product, Purpose purpose);
  absl::StatusOr<Call> NewCall(Assignment& assignment, const std::vector<Stage>& stages);
  // Stores or caches the value, and checks it.
  absl::StatusOr<Value> Finish(const Assignment& assignment, int port, const Stage& stage,
                               Value value);
  absl::Status CommitProducts(int step, std::vector<Stage> stages, std::vector<Value>& values);
  // Lets the steps downstream be judged as if the products had been committed.
  absl::Status PretendCommit(int step, const std::vector<Value>& values);
  absl::Status RecordEffect(int step);

  Context& context_;
  const Graph& graph_;
  Evidence& evidence_;
  State& state_;
  const std::string run_id_ = RandomId();
  std::mutex scratch_mu_;
  std::optional<ScratchFolder> scratch_;
  int scratch_folders_ = 0;
};

}  // namespace weir::pipeline
