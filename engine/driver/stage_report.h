#pragma once

// Turns the driver's records of stages into entries of a report.

#include <string_view>

#include "absl/functional/function_ref.h"
#include "engine/driver/report.h"
#include "engine/driver/stage_run.h"
#include "serde/codec.h"

namespace weir {

// `parent` finds the stages that `run` reads. Unless it is `watched`, the entry has no details, and
// a stage that has not started gets none.
void AddToReport(const StageRun& run, absl::FunctionRef<const Stage&(StageId)> parent, bool watched,
                 Report& report);

void AddToReport(const serde::TypeDescriptor& type, std::string_view use, bool forced_reflective,
                 const Traffic& traffic, Report& report);

}  // namespace weir
