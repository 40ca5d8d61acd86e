#pragma once

// How a pipeline shows its steps on the driver's page.

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

namespace weir {

// While it lives, the stages that this thread's actions plan belong to `step`, which must outlive
// it. Scopes nest.
class StepScope {
 public:
  explicit StepScope(std::string_view step);
  StepScope(const StepScope&) = delete;
  StepScope& operator=(const StepScope&) = delete;
  ~StepScope();

  // Empty outside any scope.
  static std::string_view Current();

 private:
  const std::string_view outer_;
};

enum class StepState : uint8_t { kWaiting, kRunning, kRan, kSkipped, kFailed, kNotReached };

struct ShownStep {
  std::string name;
  std::string kind;          // "sql".
  std::string place;         // "pipeline.yaml:12", if it has one.
  std::vector<int> sources;  // The indexes of the steps that it reads, all below its own.
};

// The steps of the latest pipeline, and how far each has come. Thread-safe.
class StepBoard {
 public:
  struct Entry {
    ShownStep step;
    std::string state = "waiting";
    std::string note;
    double seconds = 0;  // That it has run.
  };

  // Replaces all steps by waiting ones.
  void Show(std::vector<ShownStep> steps);
  // `note` says why it runs or is skipped, or how it failed.
  void Set(int step, StepState state, std::string_view note = "");

  std::vector<Entry> entries() const;

 private:
  struct Row {
    Entry entry;
    int64_t running_since = 0;  // In nanoseconds. Zero unless it runs.
  };

  mutable std::mutex mu_;
  std::vector<Row> rows_;
};

}  // namespace weir
