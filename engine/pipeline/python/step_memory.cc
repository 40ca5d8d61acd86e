#include "engine/pipeline/python/step_memory.h"

#include <atomic>
#include <cstdint>

#include "serde/status.h"

namespace weir::pipeline {
namespace {

template <typename T>
absl::StatusOr<T> Memoized(std::map<std::string, T>& known, const std::string& key,
                           absl::FunctionRef<absl::StatusOr<T>()> find) {
  if (!known.contains(key)) {
    WEIR_ASSIGN_OR_RETURN(T value, find());
    known.emplace(key, std::move(value));
  }
  return known.at(key);
}

}  // namespace

std::string StepMemory::TokenOf(const std::string& input,
                                const std::shared_ptr<const void>& value) {
  static std::atomic<uint64_t> tokens = 0;
  const std::scoped_lock lock(mu_);
  auto& [last, token] = tokens_[input];
  if (value == nullptr || last.lock() != value) {
    last = value;
    token = std::to_string(++tokens);
  }
  return token;
}

absl::StatusOr<Value> StepMemory::Loaded(const std::string& key,
                                         absl::FunctionRef<absl::StatusOr<Value>()> load) {
  const std::scoped_lock lock(mu_);
  return Memoized(loaded_, key, load);
}

absl::StatusOr<bool> StepMemory::Answer(const std::string& key,
                                        absl::FunctionRef<absl::StatusOr<bool>()> ask) {
  const std::scoped_lock lock(mu_);
  return Memoized(answers_, key, ask);
}

}  // namespace weir::pipeline
