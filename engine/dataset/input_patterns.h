#pragma once

#include <string>
#include <vector>

#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "engine/plan/node.h"

namespace weir::internal {

// A Node::input_pattern for several patterns. No path holds a zero byte.
inline std::string JoinPatterns(const std::vector<std::string>& patterns) {
  return absl::StrJoin(patterns, std::string(1, '\0'));
}

// The patterns of all files that `roots` depend on.
inline std::vector<std::string> InputPatterns(const std::vector<NodeRef>& roots) {
  std::vector<std::string> patterns;
  for (const Node* node : InputsFirst(roots, [](const Node&, const NodeInput&) { return true; })) {
    for (const std::string_view pattern :
         absl::StrSplit(node->input_pattern, '\0', absl::SkipEmpty())) {
      patterns.emplace_back(pattern);
    }
  }
  return patterns;
}

}  // namespace weir::internal
