#pragma once

// The untyped DAG behind datasets.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/plan/ids.h"
#include "engine/plan/stage_spec.h"
#include "serde/codec.h"

namespace weir {

// Bytes that executors are sent once, and keep while a reference is left on the driver.
struct Blob {
  BlobId id;
  std::shared_ptr<const std::string> message;  // The ExecutorUpdate that carries them.
};
using BlobRef = std::shared_ptr<const Blob>;

// A stage, its outputs and its ancestors last while a reference is left.
struct StageHandle {
  StageId id;
  std::vector<std::shared_ptr<const StageHandle>> parents;
};
using StageRef = std::shared_ptr<const StageHandle>;

// How to store and read back records of one type.
struct RecordType {
  const serde::TypeDescriptor* descriptor = nullptr;  // Null if it is no C++ type.
  FactoryId reader = 0;
  FactoryId writer = 0;         // Keeps the partitions as they are.
  std::string parameters = {};  // For the reader.
};

struct SourceLayout {
  std::vector<int64_t> weights;  // Roughly, each partition's bytes.
  std::vector<BlobRef> blobs;    // One for each partition, or none.
  std::string parameters;        // For the source's operator.
};

// Positions in a record: a table's columns, or 0 for the key of a pair.
using Fields = std::vector<int>;

// Which partition an operator needs each row of an input in.
enum class Exchange : uint8_t {
  kNone,       // Where it is.
  kByKey,      // By the hash of NodeInput::key. Skipped if the input is already so.
  kByRecord,   // By the hash of the whole row.
  kByRange,    // By ranges of a sort key.
  kRoundRobin  // Evenly over Node::chosen_partitions.
};

struct Node;
using NodeRef = std::shared_ptr<Node>;

struct NodeInput {
  NodeRef node;
  Exchange exchange = Exchange::kNone;
  Fields key = {0};
  // For each of the node's fields, the one of this input that it always equals, or -1.
  Fields carried = {0};
  OperatorSpec writer;  // The sink that shuffles the input.
  RecordType shuffled;  // What it writes.
  // For kByRange: a sink that takes a sample of about `partitions` keys, and the function that
  // makes the writer's parameters from all samples.
  OperatorSpec sampler;
  std::string (*choose_ranges)(const std::vector<std::string>& samples, uint32_t ranges) = nullptr;
  // A side of a join whose unmatched rows are dropped, so any number of tasks may read each row.
  bool repeatable = false;
  // The node needs only so many first rows. Each writer's result is the uint64_t number it wrote.
  std::optional<uint64_t> enough_rows;

  StageRef shuffle;  // Set by the planner, unless the shuffle is skipped.
};

// Fixed by the planner when an action first needs the node.
struct Layout {
  uint32_t partitions = 0;
  Fields key;           // If not empty, it is as Exchange::kByKey by these would leave it.
  bool chosen = false;  // The user asked for this number of partitions.
  int64_t bytes = 0;    // An estimate.
  std::shared_ptr<const SourceLayout> source;
};

struct Node {
  OperatorSpec op;
  RecordType type;  // A sink has one only if it returns records.
  std::vector<NodeInput> inputs;
  std::vector<BlobRef> blobs;
  std::vector<serde::TypeUse> encoded_types;  // Of its arguments and values.

  // For a source. It makes about `partitions` partitions, unless it knows better.
  std::function<absl::StatusOr<SourceLayout>(uint32_t partitions)> lay_out;
  std::string input_pattern;  // The files that it reads, which no output may replace.

  uint32_t chosen_partitions = 0;
  bool concatenates = false;  // Its partitions are those of each input in turn.
  bool keeps_keys = false;    // Rows stay in their partition, with the fields they carry.
  bool row_by_row = false;    // It is right on any part of a partition.
  bool shrinks = false;       // It usually yields far fewer bytes than it reads.
  int64_t most_bytes = int64_t{1} << 60;  // That it yields, roughly.

  absl::Status error;  // Fails any action that needs the node.
  int lineage = 0;

  // Guarded by the planner's lock.
  std::optional<CacheLevel> cache_level;
  StageRef cache;
  std::optional<Layout> layout;
};

// Shares `node`, after checking that its lineage is within the limit.
NodeRef Seal(Node node);

// Every node that `roots` depend on, and the roots, each once and after its inputs. Does not follow
// an input for which `follow` returns false.
std::vector<Node*> InputsFirst(const std::vector<NodeRef>& roots,
                               bool (*follow)(const Node&, const NodeInput&));

}  // namespace weir
