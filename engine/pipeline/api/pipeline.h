#pragma once

// Pipelines from C++. docs/pipelines-cpp.md is the guide.

#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/run/run.h"
#include "engine/pipeline/steps/step_call.h"

namespace weir {
namespace pipeline {
class Footing;
class Service;
}  // namespace pipeline

struct ServeOptions {
  std::string state;         // As in RunOptions.
  bool allow_stale = false;  // Loads products even if they are out of date.
  // As the `serve` block's: what is taken from its product, though it follows from the inputs.
  std::optional<std::vector<std::string>> load;
};

// A run that has ended. Its context must outlive it, and it the tables that it gives.
class PipelineRun {
 public:
  const absl::Status& status() const { return status_; }
  std::vector<StepOutcome> outcomes() const;
  std::string Summary() const;

  // `port` is "step" or "step.port". What the run did not need is computed now, and not written.
  // Each fails if a product that it needs has been replaced since the run. The table is lazy, so
  // use it before the next run.
  Table Output(std::string_view port) const;
  absl::StatusOr<std::string> OutputBytes(std::string_view port) const;

 private:
  friend class Pipeline;

  explicit PipelineRun(Context& context) : context_(&context) {}
  absl::StatusOr<pipeline::Value> Find(std::string_view port) const;

  Context* context_;
  absl::Status status_;
  std::unique_ptr<const pipeline::Graph> graph_;
  std::unique_ptr<pipeline::Run> run_;  // Null if the pipeline has a mistake.
  std::shared_ptr<const pipeline::Footing> footing_;
};

// Answers requests in memory. Its context must outlive it. Thread-safe.
class PipelineService {
 public:
  using Tables = std::vector<std::shared_ptr<arrow::Table>>;

  // Both are in the order in which they were named.
  absl::StatusOr<Tables> Call(const Tables& inputs) const;

 private:
  friend class Pipeline;

  PipelineService() = default;

  std::shared_ptr<const pipeline::Graph> graph_;
  std::shared_ptr<pipeline::Service> service_;
};

// Says what a pipeline.yaml says, and texts may hold the same ${references}. Mistakes are reported
// by Run() and Serve().
class Pipeline {
 public:
  class Step {
   public:
    // `from` is "step" or "step.port".
    Step& Input(const std::string& port, const std::string& from);
    Step& Product(const std::string& path);
    Step& Product(const std::string& port, const std::string& path);
    Step& Parameter(const std::string& name, Param value);
    Step& SideEffect();
    // Any other key: Set("checks", "{unique: [id]}").
    Step& Set(const std::string& key, std::string_view yaml);

   private:
    friend class Pipeline;

    std::string name_;
    Param keys_;
    StepFunction function_ = nullptr;
    absl::Status error_;
  };

  // Relative paths start at `folder`.
  explicit Pipeline(std::string folder = ".");
  static absl::StatusOr<Pipeline> Load(const std::string& path);

  void SetParameter(const std::string& name, Param value);

  // Each replaces any step of that name. The result is valid as long as the pipeline.
  Step& Read(const std::string& name, const std::string& path);
  Step& Sql(const std::string& name, const std::string& query);
  Step& Cpp(const std::string& name, StepFunction function);
  Step& Command(const std::string& name, const std::vector<std::string>& words);
  // A step of any kind: Add("train", "python", "steps.train").
  Step& Add(const std::string& name, const std::string& kind, Param body);

  // The `given` tables stand in for their steps. With any, nothing is written.
  PipelineRun Run(Context& context, const RunOptions& options = {},
                  const NamedTables& given = {}) const;

  // With no names, it follows the file's `serve` block.
  absl::StatusOr<PipelineService> Serve(Context& context,
                                        const std::vector<std::string>& inputs = {},
                                        const std::vector<std::string>& outputs = {},
                                        const ServeOptions& options = {}) const;

 private:
  absl::StatusOr<pipeline::Graph> Resolve(const Context& context, Param tree) const;

  std::string file_;
  std::string folder_;
  Param tree_ = Param::Map();
  Param overrides_ = Param::Map();
  std::list<Step> steps_;
};

}  // namespace weir
