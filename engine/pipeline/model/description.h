#pragma once

// A pipeline as its author wrote it, in YAML, C++ or Python. Plain data, not yet checked as a
// whole.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "engine/formats/types.h"
#include "engine/pipeline/model/param.h"

namespace weir {

// The columns that a port must have. Names match in any letter case.
struct Contract {
  enum class Mode : uint8_t {
    kStrict,   // Exactly these columns and types.
    kProject,  // Drops other columns.
    kCast      // Drops other columns, and converts the types.
  };

  Mode mode = Mode::kStrict;
  std::vector<std::pair<std::string, TypeRef>> columns;
};

struct Checks {
  int64_t min_rows = 0;
  std::vector<std::vector<std::string>> unique;  // Each is a key of one or more columns.
  std::vector<std::string> not_null;

  bool empty() const { return min_rows == 0 && unique.empty() && not_null.empty(); }
};

namespace pipeline {

// A registered format, with its options as in formats/format.h.
struct Serializer {
  std::string format;
  std::map<std::string, std::string> options;
};

struct Serializers {
  std::map<std::string, Serializer> by_extension;  // In lower case: ".tsv".
  std::optional<Serializer> fallback;
};

struct Product {
  // A folder of parts if it ends in a slash. In a Graph it is absolute, or a URL.
  std::string path;
  // How a table is stored there. A Graph fills it in from the path, unless the author chose.
  Serializer serializer;
  bool by_fallback = false;  // Nothing knew the extension, so `serializer` is the fallback.
  std::vector<std::string> partition_by;
  int line = 0;
};

// The name of the port of a step that names none.
inline constexpr const char* kOnlyPort = "output";

struct OutputPort {
  std::string name = kOnlyPort;
  std::optional<Product> product;
  std::optional<Contract> contract;
  Checks checks;
  int line = 0;
};

struct InputPort {
  std::string name;
  std::string from;  // "step" or "step.port".
  std::optional<Contract> contract;
  int line = 0;
};

enum class SideEffect : uint8_t { kNo, kAlways, kWhenChanged };

struct Step {
  std::string name;
  std::string kind;               // The name of a StepKind: "sql".
  Param body;                     // The value of that key.
  Param settings = Param::Map();  // The keys that the kind has of its own.
  Param params = Param::Map();    // The step's own `params`.
  // All that a reference may name: the pipeline's parameters, the step's, and a foreach's item.
  Param scope = Param::Map();
  std::vector<InputPort> inputs;
  std::vector<OutputPort> outputs;
  SideEffect side_effect = SideEffect::kNo;
  std::string foreach;        // The name of the foreach that it came from, or empty.
  Param item = Param::Map();  // That foreach's variables.
  Serializers serializers;    // Before the pipeline's.
  int line = 0;
};

// Each is "step" or "step.port".
struct Serving {
  std::vector<std::string> inputs;  // That a request replaces.
  std::vector<std::string> outputs;
  // Taken from their products, though they follow from the inputs: a trained model, say.
  std::optional<std::vector<std::string>> load;
  int line = 0;
};

struct Description {
  std::string file;    // As the user spelt it, for errors. Empty if there is none.
  std::string folder;  // Absolute. Relative paths start here.
  Param params = Param::Map();
  std::vector<Step> steps;
  Serializers serializers;
  std::optional<Serving> serving;
};

}  // namespace pipeline
}  // namespace weir
