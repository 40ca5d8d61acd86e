#pragma once

#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "engine/pipeline/model/description.h"
#include "engine/pipeline/model/logic.h"
#include "engine/pipeline/yaml/expander.h"
#include "engine/pipeline/yaml/place.h"

namespace weir::pipeline {

// Adds the entries of `steps` to a description that has its parameters. A step with a problem is
// added with no kind, so that those who name it are not blamed too.
class StepReader {
 public:
  StepReader(const Param& document, Description& description, Expander& expander,
             Problems& problems);

  // Adds one step, or one for each item of its foreach.
  void Read(const std::string& name, const Param& entry);

 private:
  struct Variable {
    std::string name;
    std::vector<Param> values;
  };

  // Whether the name is new.
  bool Claim(const std::string& name, int line, bool is_item);
  const StepKind* FindKind(const Param& entry, const Place& place) const;
  std::optional<std::vector<Variable>> ReadForeach(const Param& foreach, const Place& place);
  void Unroll(const Step& blank, const StepKind& kind, const Param& entry,
              const std::vector<Variable>& variables, const Place& place);
  // Returns whether it found no problem.
  bool Fill(Step& step, const StepKind& kind, const Param& entry, const Place& place);
  bool FillParams(Step& step, const Param& entry, const Place& place);

  const Param& document_;
  Description& description_;
  Expander& expander_;
  Problems& problems_;
  absl::flat_hash_map<std::string, int> lines_;  // By a step's name, in lower case.
};

}  // namespace weir::pipeline
