#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/driver/stage_run.h"
#include "serde/codec.h"

namespace weir {

// What `--report` writes. The names of these members are the JSON keys.
struct Report {
  struct OperatorEntry {
    std::string label;
    int64_t rows = 0;  // That it yielded.
    double seconds = 0;
  };

  struct StageEntry {
    uint32_t stage = 0;
    std::string kind;
    std::string operators;
    uint32_t partitions = 0;
    int64_t tasks = 0;
    int64_t attempts = 0;
    int64_t rows_in = 0;
    int64_t bytes_in = 0;
    int64_t rows_out = 0;
    int64_t bytes_out = 0;
    int64_t bytes_spilled = 0;
    double seconds = 0;
    double task_seconds = 0;
    std::vector<OperatorEntry> by_operator;
  };

  struct TypeEntry {
    std::string type;
    std::string use;
    std::string codec;
    int64_t rows = 0;
    int64_t bytes = 0;
    double seconds = 0;
  };

  int version = 1;
  std::string error;  // Empty after a success.
  double seconds = 0;
  std::vector<StageEntry> stages;
  std::vector<TypeEntry> types;
  Counters counters;
};

// Adds a stage that has run. `parent` finds the stages that it read.
void AddToReport(const StageRun& run, absl::FunctionRef<const Stage&(StageId)> parent,
                 Report& report);

void AddToReport(const serde::TypeDescriptor& type, std::string_view use, bool forced_reflective,
                 const Traffic& traffic, Report& report);

std::string ReportJson(Report report);

}  // namespace weir
