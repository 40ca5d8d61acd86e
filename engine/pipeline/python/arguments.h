#pragma once

// Turns a step's inputs and products into what python/weir/_child reads.

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/pipeline/model/logic.h"
#include "engine/pipeline/python/recipe.h"
#include "engine/pipeline/python/step_memory.h"
#include "engine/python/call.h"

namespace weir::pipeline {

// A Stored here is a file for Python to read, and never a table for the engine.
using Inputs = std::vector<std::pair<std::string, Value>>;

inline bool IsTable(const Value& value) {
  return std::holds_alternative<Table>(value) || std::holds_alternative<Rows>(value);
}

class Arguments {
 public:
  enum class Mode : uint8_t {
    kWhole,
    kChunks,  // A call for each chunk of the input that is streamed, whose results are tables.
    kKeys,    // The same for each key.
    kStore,   // The serializer alone, for each input and the output of its name.
    kLoad,  // The unserializer alone. An input that proves to be a table is an output of its name.
  };
  static bool OnlyConverts(Mode mode) { return mode >= Mode::kStore; }

  // All must outlive this.
  Arguments(const Recipe& recipe, StepMemory& memory, const Call& call)
      : recipe_(recipe), memory_(memory), call_(call) {}

  // Those that the code takes, in the order of its parameters.
  absl::StatusOr<Inputs> TakeInputs() const;
  absl::StatusOr<Value> Take(const std::string& name, const Stored& stored) const;
  // Otherwise the step's serializer, or pickle, must have the whole table.
  absl::StatusOr<bool> EngineWrites(const Product& product) const;

  // Each adds an input. The first comes from a job, and the second whole.
  void AddStream(const std::string& name);
  absl::Status AddValue(const std::string& name, const Value& value);
  // An Arrow file, which a module reads in chunks.
  void AddSpool(const std::string& name, const std::string& path);

  // `split` is the input that kChunks or kKeys is about.
  python::Call Finish(Mode mode, const std::string& split, bool in_job = false) &&;

 private:
  absl::StatusOr<bool> Route(const Product& product, Param question) const;
  Param Outputs(Mode mode) const;

  const Recipe& recipe_;
  StepMemory& memory_;
  const Call& call_;
  Param inputs_ = Param::Map();
  std::map<std::string, python::Attachment> attachments_;
};

}  // namespace weir::pipeline
