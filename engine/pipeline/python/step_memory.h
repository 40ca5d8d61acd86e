#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "engine/pipeline/model/value.h"

namespace weir::pipeline {

// What spares a step that is called again and again, as in serving, its set-up. Thread-safe.
class StepMemory {
 public:
  // The same as last time if the input has the same value, so that a child keeps what it has
  // loaded.
  std::string TokenOf(const std::string& input, const std::shared_ptr<const void>& value);
  // Each calls its function once for a key.
  absl::StatusOr<Value> Loaded(const std::string& key,
                               absl::FunctionRef<absl::StatusOr<Value>()> load);
  absl::StatusOr<bool> Answer(const std::string& key,
                              absl::FunctionRef<absl::StatusOr<bool>()> ask);

 private:
  std::recursive_mutex mu_;  // Loading a value may need a token.
  std::map<std::string, std::pair<std::weak_ptr<const void>, std::string>> tokens_;
  std::map<std::string, Value> loaded_;
  std::map<std::string, bool> answers_;
};

}  // namespace weir::pipeline
