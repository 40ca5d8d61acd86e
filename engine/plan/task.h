#pragma once

// What a driver and its executors say to each other. They are the same binary.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/plan/ids.h"
#include "engine/plan/stage_spec.h"
#include "engine/plan/traffic.h"

namespace weir {

// Limits one reading operator to outputs [begin, end) of its stage, to split a skewed partition.
struct Slice {
  uint32_t reader = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
};

// A task runs its stage for each partition of [begin, end) in turn.
struct TaskRange {
  uint32_t begin = 0;
  uint32_t end = 0;
  std::optional<Slice> slice;
};

struct TaskSpec {
  StageId stage = 0;
  WorkerId worker = 0;
  TaskRange range;
  bool watched = false;  // A report or a page shows its heaviest keys.
};

struct OutputSummary {
  uint64_t checksum = 0;
  std::vector<int64_t> weights;  // By partition: roughly, the bytes of its rows. May end early.
  int64_t memory_bytes = 0;      // Of a shuffle's or a result's rows, once decoded.
};

struct HeavyKey {
  uint64_t hash = 0;
  std::string text;  // Perhaps cut short.
  int64_t rows = 0;  // An estimate.
};

struct OperatorStats {
  int64_t rows = 0;  // That it yielded.
  int64_t bytes_read = 0;
  int64_t nanoseconds = 0;  // In this operator, and not in those that it calls.
  Traffic traffic;          // That it wrote to, or read from, a stage's output.
  Traffic spilled;          // Its time includes the files'.
  // Of a shuffle's writer in a watched task: the commonest keys of its input.
  std::vector<HeavyKey> heavy_keys;
};

struct TaskOutcome {
  int error_code = 0;  // An absl::StatusCode.
  std::string error;
  std::vector<AttemptId> lost_outputs;

  OutputSummary output;
  std::string result;  // For the driver, from a sink that stores nothing.
  std::vector<OperatorStats> operators;
  std::map<std::string, int64_t> counters;
  int64_t nanoseconds = 0;
};

// Where a stage's outputs lie, in the order of its tasks.
struct OutputTable {
  struct Entry {
    AttemptId output = 0;
    WorkerId worker = 0;
    uint32_t begin = 0;  // The partitions that it may hold.
    uint32_t end = 0;
  };

  StageId stage = 0;
  std::vector<Entry> entries;
  std::map<WorkerId, std::string> addresses;
};

// Changes what an executor knows.
struct ExecutorUpdate {
  std::optional<StageSpec> stage;
  std::optional<OutputTable> table;
  std::optional<std::pair<BlobId, std::string>> blob;
  std::vector<StageId> dropped_stages;
  std::vector<BlobId> dropped_blobs;
  std::vector<AttemptId> dropped_outputs;
};

// For TaskSpec, TaskOutcome and ExecutorUpdate.
template <typename Message>
std::string EncodeMessage(const Message& message);
template <typename Message>
Message DecodeMessage(std::string_view bytes);

// The error in an encoded TaskOutcome, if it has one and was not just cancelled.
std::optional<std::string> FailureIn(std::string_view outcome);

}  // namespace weir
