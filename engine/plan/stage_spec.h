#pragma once

// A stage as executors get it: flat, untyped, and the same for every task and every rerun.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/plan/ids.h"

namespace weir {

// An index into the executor's table of operator factories, valid for one binary.
using FactoryId = uint32_t;

struct OperatorSpec {
  FactoryId factory = 0;
  std::string label;                   // "Map at job.cc:12".
  std::vector<std::string> arguments;  // Encoded values for the user's function.
  std::string parameters;              // Encoded as the operator itself chooses.
  bool takes_memory = false;           // It gets a share of the task's memory.

  // The planner sets the rest.
  std::vector<uint32_t> inputs;  // Earlier operators of the stage.
  uint32_t partitions = 0;       // That it yields or writes.
  std::optional<StageId> reads;  // The stage whose output it reads.
  bool after_shuffle = false;
  std::optional<uint32_t> broadcast_input;  // It needs all of that input for each partition.
  bool thinned = false;                     // A source that is to yield a small, even sample.
  int64_t bytes = 0;                        // An estimate of what it yields.
};

// How a stage that keeps its partitions stores them.
enum class CacheLevel : uint8_t {
  kObjects,     // In memory, undecoded.
  kSerialized,  // In memory, encoded.
  kCompressed,  // In memory, encoded and compressed.
  kDisk,        // In scratch files.
};

struct StageSpec {
  StageId id = 0;
  // A tree. The last is its root, the sink.
  std::vector<OperatorSpec> operators;
  CacheLevel level = CacheLevel::kDisk;
  int64_t task_memory = 0;
  bool reflective = false;
  bool registration_required = false;
  std::optional<int> zstd_level;
};

}  // namespace weir
