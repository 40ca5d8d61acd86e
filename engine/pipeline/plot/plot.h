#pragma once

// Draws a pipeline. Names and paths stay text in both formats.

#include <string>
#include <string_view>
#include <vector>

#include "engine/pipeline/graph/graph.h"
#include "engine/pipeline/run/run.h"

namespace weir::pipeline {

struct Plot {
  struct Output {
    std::string port;     // Empty for a step's only port.
    std::string product;  // Empty if it has none.
  };
  struct Input {
    std::string port;
    PortId source;  // Its step is an index into `boxes`.
  };
  struct Box {
    std::string name;
    std::string kind;  // "sql", or "command, side effect".
    bool is_side_effect = false;
    std::string status;  // "up to date", "out of date", "blocked", or empty if unknown.
    std::vector<std::string> reasons;
    std::vector<Input> inputs;
    std::vector<Output> outputs;
  };

  std::vector<Box> boxes;  // Each after its sources.
};

// Of the `chosen` steps, which include all that they read. `statuses` may be empty.
Plot MakePlot(const Graph& graph, const std::vector<bool>& chosen,
              const std::vector<StepStatus>& statuses);

// A whole document, which loads nothing and follows its viewer's light or dark scheme.
std::string Svg(const Plot& plot);
std::string Mermaid(const Plot& plot);

// Whether one of those two has made `text`.
bool IsPlot(std::string_view text);

}  // namespace weir::pipeline
