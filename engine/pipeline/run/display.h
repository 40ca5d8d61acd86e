#pragma once

#include <string_view>
#include <vector>

#include "engine/driver/steps.h"
#include "engine/pipeline/graph/graph.h"
#include "engine/pipeline/run/run.h"

namespace weir::pipeline {

// Shows a run's steps on the driver's page and in its report, if it has either. Thread-safe.
class Display {
 public:
  // Shows nothing.
  Display() = default;
  Display(Context& context, const Graph& graph, const std::vector<bool>& chosen);

  void Started(int step, std::string_view reason) const;
  void Ended(int step, const StepOutcome& outcome) const;

 private:
  StepBoard* board_ = nullptr;
};

}  // namespace weir::pipeline
