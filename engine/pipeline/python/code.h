#pragma once

// What a child finds out about a step's code, without running the step. It answers "describe" with
// the messages of python/weir/_child/describe.py.

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/logic.h"
#include "engine/python/call.h"

namespace weir::pipeline {

// An attachment, with a name that tells a child whether it holds it already.
struct Keepsake {
  static Keepsake Of(std::string bytes);

  std::string token;
  std::shared_ptr<const std::string> bytes;
};

// The local modules and packages of all of a pipeline's steps, as one may unpickle an object whose
// class only another imports.
class Sources {
 public:
  // REQUIRES: Pack() has not been called.
  void Add(const std::string& name, std::string json) { entries_[name] = std::move(json); }
  // Thread-safe.
  const Keepsake& Pack() const;

 private:
  std::map<std::string, std::string> entries_;
  mutable std::once_flag packing_;
  mutable Keepsake packed_;
};

struct PythonCode {
  struct Parameter {
    std::string name;
    bool has_default = false;
  };

  // A request with these and `arguments`, and the attachments from which a child loads the code.
  python::Call NewCall(std::string verb, Param arguments) const;

  std::string interpreter;
  std::string home;
  Keepsake definition;
  std::shared_ptr<const Sources> sources;
  std::map<std::string, std::string> facts;

  bool is_module = false;
  std::vector<Parameter> parameters;
  bool takes_upstream = false;
  bool takes_keywords = false;
  std::vector<std::string> mentions;  // As in `upstream["x"]` and `module.input("x")`.
  std::map<std::string, Contract> input_contracts;
  std::map<std::string, Contract> output_contracts;
  // From its decorator.
  SideEffect side_effect = SideEffect::kNo;
  bool is_partitioned = false;
  std::vector<std::string> partition_by;
  std::string interface;  // A digest of all that, which may have come from a cache.
};

// Steps with the same code share the result.
absl::StatusOr<std::shared_ptr<const PythonCode>> DescribeCode(const Step& step,
                                                               Workshop& workshop);

// For a conversation on the driver.
absl::Status CheckInterrupt();

}  // namespace weir::pipeline
