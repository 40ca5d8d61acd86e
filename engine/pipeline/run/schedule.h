#pragma once

#include <vector>

#include "absl/status/status.h"
#include "engine/pipeline/run/display.h"
#include "engine/pipeline/run/evidence.h"
#include "engine/pipeline/run/plan.h"
#include "engine/pipeline/run/run.h"
#include "engine/pipeline/run/step_runner.h"
#include "engine/pipeline/state/thread_pool.h"

namespace weir::pipeline {

// What the passes of one run share.
struct Crew {
  const Wiring& wiring;
  Evidence& evidence;
  StepRunner& runner;
  ThreadPool& threads;
  PortValues& values;
  const RunOptions& options;
};

struct PassResult {
  absl::Status status;  // Lists every step that failed.
  std::vector<StepOutcome> outcomes;
};

// Carries out a plan, with independent steps side by side. A failure stops only the steps that
// depend on it, and an interrupt starts no more. REQUIRES: the crew has the values of the products
// whose steps will not run.
PassResult RunPass(const Crew& crew, const Request& request, Plan plan, const Display& display);

// Adds the values of a step's products. REQUIRES: they are intact.
void AddProducts(const Crew& crew, int step);

}  // namespace weir::pipeline
