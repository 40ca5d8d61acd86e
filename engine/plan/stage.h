#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/plan/node.h"
#include "engine/plan/stage_spec.h"

namespace weir {

// An operator of a stage that has no input inside it: a source, or a reader of another stage.
struct Leaf {
  uint32_t op = 0;
  uint32_t offset = 0;  // The stage's partition that its first one belongs to.
  std::shared_ptr<const SourceLayout> source;
  bool whole = false;      // Every task reads all of it.
  bool sliceable = false;  // Several tasks may each take a part of one of its partitions.
};

// Partitions begin, begin + stride, ... below end.
struct PartitionWindow {
  uint32_t begin = 0;
  uint32_t end = std::numeric_limits<uint32_t>::max();
  uint32_t stride = 1;
};

// A stage as the driver knows it.
struct Stage {
  enum class Kind : uint8_t {
    kShuffle,
    kCache,   // Keeps its partitions, for the user or for several readers in one job.
    kSample,  // Runs part of another stage's work ahead, so its counters are ignored.
    kResult,
  };

  bool output_on_worker() const { return kind == Kind::kShuffle || kind == Kind::kCache; }

  Kind kind = Kind::kResult;
  StageSpec spec;
  std::vector<Leaf> leaves;
  std::vector<bool> shrinks;  // By operator.
  std::vector<BlobRef> blobs;
  const serde::TypeDescriptor* output_type = nullptr;
  uint32_t partitions = 0;  // That it runs for.
  PartitionWindow window;
  bool task_per_partition = false;
};

}  // namespace weir
