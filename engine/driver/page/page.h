#pragma once

// The web page of a run.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/driver/report.h"
#include "engine/driver/steps.h"

namespace weir::page {

struct Run {
  std::string program;
  int64_t started = 0;  // In seconds since 1970.
  bool running = false;
  Report report;
  std::vector<StepBoard::Entry> steps;
};

// What the page's script reads: the run with its latest stages, and the layouts of its graphs.
std::string Json(Run run);

// A page that needs no other file. With "null" for `json`, it keeps fetching run.json.
std::string Html(std::string_view json);

}  // namespace weir::page
