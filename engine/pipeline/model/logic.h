#pragma once

// What a kind of step implements. It knows nothing of state, commits or other steps.

#include <any>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/description.h"
#include "engine/pipeline/model/problems.h"
#include "engine/pipeline/model/value.h"

namespace weir {
class StepCall;
}  // namespace weir

namespace weir::pipeline {

// The ports that a step's code implies: the tables of a query, or a function's parameters.
struct Signature {
  struct Input {
    std::string name;  // Unless the step's `inputs` have it, it takes the step of this name.
    bool is_optional = false;
    std::optional<Contract> contract;  // Unless the step declares one.
  };

  std::vector<Input> inputs;
  bool names_ignore_case = false;
  bool takes_other_inputs = true;  // Otherwise one that it does not use is a mistake.
  bool has_one_output = false;
  bool needs_products = false;                       // Each output port must have one.
  std::map<std::string, Contract> output_contracts;  // By port, unless the step declares one.
  SideEffect side_effect = SideEffect::kNo;          // Unless the step says more.
  // Files, folders and globs that it reads by itself: absolute, or URLs.
  std::vector<std::string> reads;
};

// With the step's ports, its inputs and the files that it reads, all that its result depends on.
struct Ingredients {
  // By the words that `weir status` puts before "changed": "the query", "package pandas".
  std::map<std::string, std::string> facts;  // None holds the project's own folder.
  std::map<std::string, std::string> files;  // Absolute paths, whose content counts.
  std::string varies;  // Why no run repeats another, or empty: "it calls now()".
};

struct Call {
  Context& context;
  // With the ports as the graph completed them.
  const Step& step;
  Values inputs;
  // By port, where a product that is being made is staged. The path has the product's own file
  // name, does not exist, and lies in a local folder that does. Empty if nothing is to be stored.
  std::map<std::string, Product> staged;
  // An empty local folder that lasts as long as the run. Empty if no disk may be touched.
  std::string scratch;
  // For a step that keeps progress, a local folder that is the same in each run with the same
  // fingerprint, until one succeeds. Empty if the run keeps no state. The step creates it.
  std::string progress;
  std::string run_id;
  bool may_write = false;  // The run stores its products, and so may a read its list of rejects.
};

// Thread-safe.
class Logic {
 public:
  virtual ~Logic() = default;

  virtual const Signature& signature() const = 0;
  virtual absl::StatusOr<Ingredients> FindIngredients() const = 0;

  // Whether Run() only makes lazy tables, so that it is free to call and has no effect.
  virtual bool is_lazy() const { return false; }
  // Returns a value for each output port. A step that has written a port's staged product itself
  // returns it as Stored; the caller stores any other value.
  virtual absl::StatusOr<Values> Run(const Call& call) const = 0;

  // For a kind with serializers of its own, so that contracts and checks see tables. The first
  // reads a product that the engine cannot, and the second writes a port's staged product if the
  // engine must not. Otherwise each returns the value as it is.
  virtual absl::StatusOr<Value> ReadTable(const Call& /*call*/, const std::string& /*input*/,
                                          const Stored& stored) const {
    return stored;
  }
  virtual absl::StatusOr<Value> StoreTable(const Call& /*call*/, const std::string& /*output*/,
                                           const Value& table) const {
    return table;
  }
};

// What the command line says of how steps run.
struct Environment {
  std::string python;  // The interpreter. Empty takes python3 from PATH.
  bool registration_required = false;
  // Functions of `cpp` steps, besides those that the program has registered.
  std::map<std::string, absl::Status (*)(StepCall&)> functions;
};

// What the steps of one pipeline are made from.
struct Workshop {
  const Description& pipeline;
  const Environment& environment;
  Problems& problems;
  std::map<std::string, std::any> shared;  // By kind: whatever its steps have in common.
};

struct StepKind {
  std::string_view name;
  // Its settings. With `takes_any_key`, `make` refuses those that it does not know.
  std::vector<std::string_view> keys;
  bool takes_any_key = false;
  // Settings that may also stand at the top of a pipeline, for all steps of this kind.
  std::vector<std::string_view> shared_keys;
  // The body keeps its ${references}, for the logic to fill from Step::scope.
  bool expands_body_itself = false;
  // Returns null after adding to the workshop's problems. It runs none of the step's work.
  std::unique_ptr<const Logic> (*make)(const Step& step, Workshop& workshop);
};

}  // namespace weir::pipeline
