#pragma once

// Turns the names of steps and ports into indexes.

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "engine/pipeline/graph/graph.h"

namespace weir::pipeline {

// "step" or "step.port".
std::pair<std::string_view, std::optional<std::string_view>> SplitPortName(std::string_view name);
// Without a name, the only one.
absl::StatusOr<int> FindOutput(const Step& step, std::optional<std::string_view> name);
// With the name of each foreach.
std::vector<std::string> StepNames(const std::vector<Graph::Node>& nodes);

// Nodes have their outputs, and are in any order. One with no logic has a problem already.
class Binder {
 public:
  Binder(std::vector<Graph::Node>& nodes, Workshop& workshop);

  // Completes the step's inputs, and finds their sources. Without problems, it finds them all.
  void BindInputs(int step);
  Graph::Served BindServing(const Serving& serving);

  // Adds the steps that join the items of a foreach. Call it last.
  void Finish();

 private:
  struct Foreach {
    std::string name;
    std::vector<int> items;
    // By the variables that a reader shares, and then by their values.
    std::map<std::vector<std::string>, std::map<std::string, std::vector<int>>> matching;
  };
  struct Wanted {
    std::string_view name;
    bool ignores_case;
    const Param& item;  // The reader's foreach variables.
    int line;
    std::string context;
  };

  std::vector<bool> AddImpliedInputs(Step& step, const Signature& signature) const;
  bool Exists(std::string_view name) const;
  // Replaces the name of each step or foreach by those of its ports.
  std::vector<std::string> WithAllPorts(const std::vector<std::string>& names) const;
  std::optional<PortId> Find(const Wanted& wanted);
  std::optional<PortId> FindIn(int step, const Wanted& wanted);
  std::optional<PortId> FindIn(Foreach& foreach, const Wanted& wanted);
  std::optional<PortId> Join(const std::vector<int>& items, std::string name, const Wanted& wanted);

  std::vector<Graph::Node>& nodes_;
  Workshop& workshop_;
  // Both by name, in lower case.
  absl::flat_hash_map<std::string, int> steps_;
  absl::flat_hash_map<std::string, Foreach> foreaches_;
  // By a list in Foreach::matching, and the port's index.
  std::map<std::pair<const std::vector<int>*, int>, PortId> joined_;
  absl::flat_hash_set<std::string> join_names_;
  std::vector<Graph::Node> joins_;
  int unknown_names_ = 0;
};

}  // namespace weir::pipeline
