#include "engine/plan/planner.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "engine/plan/limits.h"
#include "engine/plan/stage_builder.h"
#include "serde/status.h"

namespace weir {
namespace {

// Partitions are small, so that one fits in the CPU's cache, and their number is the same on all
// but large clusters, so that results are too. A task takes a run of them.
constexpr int64_t kSourcePartitions = 64;
constexpr int64_t kShufflePartitions = 256;
constexpr int64_t kMostShufflePartitions = 4096;
constexpr int64_t kShufflePartitionBytes = int64_t{8} << 20;
constexpr int64_t kMostBroadcastBytes = int64_t{32} << 20;
// A hash table of more rows than this misses the CPU's cache, and costs several times as much.
constexpr int64_t kCachedTableBytes = int64_t{4} << 20;
// Longer chains are cut, to bound the stack and to leave each operator a useful share of memory.
constexpr int kMostFusedOperators = 256;
constexpr int kMostFusedMemoryTakers = 8;
// In memory, where a caller waits for each of many small jobs, one task handles this much sooner
// than a shuffle could share it out. Elsewhere it is not worth the risk that the rows multiply.
constexpr int64_t kMostUnsharedBytes = int64_t{1} << 20;

bool NeedsWork(const Node& node, const NodeInput& input) {
  return node.cache == nullptr && input.shuffle == nullptr;
}

int64_t InputBytes(const NodeInput& input) { return input.node->layout->bytes; }

// Where the `key` of an input lies in the rows of its reader. Empty if any of it is lost.
Fields CarriedKey(const NodeInput& input, const Fields& key) {
  Fields carried;
  for (const int field : key) {
    const auto at = std::ranges::find(input.carried, field);
    if (at == input.carried.end()) return {};
    carried.push_back(static_cast<int>(at - input.carried.begin()));
  }
  return carried;
}

// Whether rows with equal keys share a partition already. Two inputs must also hash alike.
bool IsByKey(const Node& node, const NodeInput& input) {
  const Fields& key = input.node->layout->key;
  if (key.empty()) return false;
  if (node.inputs.size() > 1) return key == input.key;
  return std::ranges::all_of(key,
                             [&](int field) { return std::ranges::contains(input.key, field); });
}

// Whether one task can run the node straight from its inputs, as all rows meet anyway.
bool IsSmallAndWhole(const Node& node) {
  return node.chosen_partitions <= 1 && std::ranges::all_of(node.inputs, [](const NodeInput& in) {
           return in.node->layout->partitions == 1 && InputBytes(in) <= kMostUnsharedBytes;
         });
}

// Whether the node is a cached table, or only filters and projects one.
bool FollowsFromCachedTable(const Node* node) {
  for (; node->type.descriptor == nullptr; node = node->inputs[0].node.get()) {
    if (node->cache != nullptr) return true;
    if (!node->row_by_row || node->inputs.size() != 1 || !node->blobs.empty()) break;
  }
  return false;
}

class Planner {
 public:
  explicit Planner(PlanHost& host) : host_(host) {}

  absl::StatusOr<JobPlan> Plan(const std::vector<Sink>& sinks) && {
    std::vector<NodeRef> roots;
    for (const Sink& sink : sinks) {
      WEIR_RETURN_IF_ERROR(sink.node->error);
      roots.push_back(sink.node);
    }
    const std::vector<Node*> nodes = InputsFirst(roots, NeedsWork);
    for (const Node* node : nodes) {
      for (const NodeInput& input : node->inputs) {
        if (NeedsWork(*node, input)) ++visits_[input.node.get()].readers;
      }
    }
    // Sources go first, so that a missing file is reported before anything runs.
    for (Node* node : nodes) {
      if (node->lay_out && !node->layout) WEIR_RETURN_IF_ERROR(LayOutSource(*node));
    }
    for (Node* node : nodes) {
      if (!node->layout) WEIR_RETURN_IF_ERROR(LayOut(*node));
      if (visits_[node].readers > 0) StoreIfNeeded(*node);
    }
    for (const Sink& sink : sinks) {
      const Node& input = *sink.node->inputs[0].node;
      BuiltStage built = Build(Stage::Kind::kResult, input, sink.node->op, *sink.node);
      built.stage.output_type = sink.node->type.descriptor;
      built.stage.window = sink.window;
      built.stage.task_per_partition = sink.writes_parts && input.layout->chosen;
      plan_.targets.push_back(Declare(std::move(built)));
    }
    return std::move(plan_);
  }

 private:
  struct Visit {
    int readers = 0;
    int fused_operators = 0;
    int fused_memory_takers = 0;
    StageRef shared;
  };

  absl::Status LayOutSource(Node& node) {
    WEIR_ASSIGN_OR_RETURN(SourceLayout source, node.lay_out(SourcePartitions(host_.slots())));
    node.layout = {.partitions = static_cast<uint32_t>(source.weights.size()),
                   .chosen = node.chosen_partitions > 0,
                   .bytes = std::reduce(source.weights.begin(), source.weights.end()),
                   .source = std::make_shared<const SourceLayout>(std::move(source))};
    return absl::OkStatus();
  }

  absl::Status LayOut(Node& node) {
    Layout layout;
    for (const NodeInput& input : node.inputs) layout.bytes += InputBytes(input);
    layout.bytes = std::min(layout.bytes, int64_t{1} << 60);
    if (node.inputs[0].exchange == Exchange::kNone) {
      WEIR_RETURN_IF_ERROR(LayOutNarrow(node, layout));
    } else if (!host_.in_memory() || !LayOutWithoutShuffle(node, layout)) {
      WEIR_RETURN_IF_ERROR(LayOutExchange(node, layout));
    }
    if (node.layout) return absl::OkStatus();  // Another action did it during RunAhead().
    // Otherwise a large input would be shuffled to fit this one.
    if (host_.in_memory() && layout.partitions == 1) layout.key.clear();
    layout.bytes = std::min(node.shrinks ? layout.bytes / 4 : layout.bytes, node.most_bytes);
    node.layout = std::move(layout);
    return absl::OkStatus();
  }

  bool LayOutWithoutShuffle(Node& node, Layout& layout) {
    if (node.op.after_shuffle) return false;  // An earlier action has begun to plan it.
    if (const std::optional<uint32_t> kept = KeptSide(node)) {
      const Layout& probes = *node.inputs[1 - *kept].node->layout;
      node.op.broadcast_input = kept;
      layout.partitions = probes.partitions;
      layout.bytes = probes.bytes + std::min(probes.bytes, InputBytes(node.inputs[*kept]));
      return true;
    }
    if (!IsSmallAndWhole(node)) return false;
    layout.partitions = 1;
    layout.chosen = node.chosen_partitions > 0;
    return true;
  }

  // The side of a join whose hash table the executor can keep for later jobs, beside its cache.
  std::optional<uint32_t> KeptSide(const Node& node) {
    if (node.inputs.size() != 2) return std::nullopt;
    const uint32_t large = InputBytes(node.inputs[0]) > InputBytes(node.inputs[1]) ? 0 : 1;
    for (const uint32_t side : {large, 1 - large}) {
      const NodeInput& input = node.inputs[side];
      if (input.repeatable && InputBytes(input) <= host_.task_memory() / 4 &&
          FollowsFromCachedTable(input.node.get())) {
        return side;
      }
    }
    return std::nullopt;
  }

  absl::Status LayOutExchange(Node& node, Layout& layout) {
    switch (node.inputs[0].exchange) {
      case Exchange::kNone:
      case Exchange::kByKey:
        return LayOutByKey(node, layout);
      case Exchange::kByRange:
        layout.partitions = ShufflePartitions(layout.bytes);
        WEIR_RETURN_IF_ERROR(ChooseRanges(node, layout.partitions));
        if (node.layout) break;
        Shuffle(node, node.inputs[0], layout.partitions);
        break;
      case Exchange::kByRecord:
      case Exchange::kRoundRobin:
        layout.chosen = node.chosen_partitions > 0;
        layout.partitions =
            layout.chosen ? node.chosen_partitions : ShufflePartitions(layout.bytes);
        WEIR_RETURN_IF_ERROR(TryFirstPartitions(node, node.inputs[0], layout.partitions));
        if (node.layout) break;
        Shuffle(node, node.inputs[0], layout.partitions);
        break;
    }
    return absl::OkStatus();
  }

  static absl::Status LayOutNarrow(const Node& node, Layout& layout) {
    if (node.keeps_keys) layout.key = CarriedKey(node.inputs[0], node.inputs[0].node->layout->key);
    layout.chosen = true;
    for (const NodeInput& input : node.inputs) {
      layout.partitions += input.node->layout->partitions;
      layout.chosen &= input.node->layout->chosen;
    }
    if (layout.partitions <= kMaxPartitions) return absl::OkStatus();
    return absl::OutOfRangeError(absl::StrCat(node.op.label, " would have more than ",
                                              kMaxPartitions,
                                              " partitions; Repartition its inputs"));
  }

  absl::Status LayOutByKey(Node& node, Layout& layout) {
    // The largest input that is partitioned already stays where it is.
    const Layout* fixed = nullptr;
    for (const NodeInput& input : node.inputs) {
      const Layout& candidate = *input.node->layout;
      if (IsByKey(node, input) && (fixed == nullptr || candidate.bytes > fixed->bytes)) {
        fixed = &candidate;
      }
    }
    layout.partitions = fixed != nullptr ? fixed->partitions : ShufflePartitions(layout.bytes);
    const auto fits = [&](const NodeInput& input) {
      return IsByKey(node, input) && input.node->layout->partitions == layout.partitions;
    };
    if (node.inputs.size() == 2) {
      const uint32_t small = InputBytes(node.inputs[0]) < InputBytes(node.inputs[1]) ? 0 : 1;
      const NodeInput& large = node.inputs[1 - small];
      if (node.inputs[small].repeatable && !fits(large)) {
        WEIR_ASSIGN_OR_RETURN(const bool broadcast, TryBroadcast(node, small, layout.partitions));
        if (node.layout) return absl::OkStatus();
        if (broadcast) {
          node.op.broadcast_input = small;
          layout.partitions = large.node->layout->partitions;
          return absl::OkStatus();
        }
      }
    }
    for (NodeInput& input : node.inputs) {
      if (layout.key.empty()) {
        layout.key = CarriedKey(input, fits(input) ? input.node->layout->key : input.key);
      }
      if (!fits(input)) Shuffle(node, input, layout.partitions);
    }
    if (node.inputs.size() == 2) {
      StoreBesideShuffle(node.inputs[0], node.inputs[1]);
      StoreBesideShuffle(node.inputs[1], node.inputs[0]);
    }
    return absl::OkStatus();
  }

  // Stores the smaller side of a join, so that a skewed partition of the `other` can be split.
  void StoreBesideShuffle(const NodeInput& input, const NodeInput& other) {
    if (!input.repeatable || input.shuffle != nullptr || other.shuffle == nullptr ||
        InputBytes(input) > InputBytes(other) || Stored(*input.node) != nullptr) {
      return;
    }
    StoreForJob(*input.node);
  }

  // Shuffles the smaller side first, which the join needs anyway, and so learns its real size.
  absl::StatusOr<bool> TryBroadcast(Node& node, uint32_t small, uint32_t partitions) {
    Shuffle(node, node.inputs[small], partitions);
    const StageRef shuffle = node.inputs[small].shuffle;
    WEIR_ASSIGN_OR_RETURN(const StageResult result, host_.RunAhead(shuffle));
    // With no key, a shuffle would leave all the work to one task.
    if (node.inputs[small].key.empty()) return result.memory_bytes <= host_.task_memory() / 16;
    // Every task builds the table, which must cost less than shuffling the other side.
    const int64_t cost = result.memory_bytes > kCachedTableBytes ? 16 : 4;
    return result.memory_bytes <=
           std::min({kMostBroadcastBytes, host_.task_memory() / 16,
                     InputBytes(node.inputs[1 - small]) / cost / host_.slots()});
  }

  absl::Status ChooseRanges(Node& node, uint32_t ranges) {
    NodeInput& input = node.inputs[0];
    OperatorSpec sampler = input.sampler;
    sampler.partitions = std::max<uint32_t>(ranges * 16 / host_.slots(), 256);
    BuiltStage built = Build(Stage::Kind::kSample, *input.node, std::move(sampler), node);
    if (std::ranges::none_of(built.stage.spec.operators, &OperatorSpec::thinned)) {
      built.stage.window.stride = std::max<uint32_t>(built.stage.partitions / 32, 1);
      built.stage.task_per_partition = true;
    }
    WEIR_ASSIGN_OR_RETURN(const StageResult result, host_.RunAhead(Declare(std::move(built))));
    if (!node.layout) input.writer.parameters = input.choose_ranges(result.results, ranges);
    return absl::OkStatus();
  }

  // Shuffles more and more of the input's first partitions, and keeps the run that yields enough
  // rows. If none does, they have added less than a third to the work.
  absl::Status TryFirstPartitions(Node& node, NodeInput& input, uint32_t partitions) {
    if (!input.enough_rows.has_value()) return absl::OkStatus();
    input.writer.partitions = partitions;
    for (uint32_t end = 1; end <= input.node->layout->partitions / 4; end *= 8) {
      BuiltStage built = Build(Stage::Kind::kShuffle, *input.node, input.writer, node);
      built.stage.window.end = end;
      const StageRef stage = Declare(std::move(built));
      WEIR_ASSIGN_OR_RETURN(const StageResult result, host_.RunAhead(stage));
      uint64_t total = 0;
      for (const std::string& bytes : result.results) {
        uint64_t rows = 0;
        WEIR_RETURN_IF_ERROR(serde::DecodeValue(bytes, rows));
        total += rows;
      }
      if (total < *input.enough_rows) continue;
      if (input.shuffle == nullptr) input.shuffle = stage;
      break;
    }
    return absl::OkStatus();
  }

  uint32_t ShufflePartitions(int64_t bytes) {
    if (host_.in_memory() && bytes <= kMostUnsharedBytes) return 1;
    const int64_t partition_bytes = std::min(kShufflePartitionBytes, host_.task_memory() / 8);
    const int64_t wanted = std::max(kShufflePartitions, bytes / partition_bytes);
    return std::bit_ceil<uint32_t>(
        std::max<int64_t>(std::min(wanted, kMostShufflePartitions), 4 * host_.slots()));
  }

  void Shuffle(Node& node, NodeInput& input, uint32_t partitions) {
    if (input.shuffle != nullptr && input.writer.partitions == partitions) return;
    input.writer.partitions = partitions;
    BuiltStage built = Build(Stage::Kind::kShuffle, *input.node, input.writer, node);
    built.stage.output_type = input.shuffled.descriptor;
    input.shuffle = Declare(std::move(built));
    node.op.after_shuffle = true;
  }

  void StoreIfNeeded(Node& node) {
    if (node.cache != nullptr) return;
    int operators = 1;
    int memory_takers = node.op.takes_memory ? 1 : 0;
    for (const NodeInput& input : node.inputs) {
      if (input.shuffle != nullptr) continue;
      operators += visits_[input.node.get()].fused_operators;
      memory_takers += visits_[input.node.get()].fused_memory_takers;
    }
    Visit& visit = visits_[&node];
    // A source is as cheap to read again as a copy of it would be.
    const bool shared = visit.readers > 1 && !node.inputs.empty();
    if (node.cache_level.has_value()) {
      node.cache = Store(node, *node.cache_level);
    } else if (shared || operators > kMostFusedOperators ||
               memory_takers >= kMostFusedMemoryTakers) {
      StoreForJob(node);
    } else {
      visit.fused_operators = operators;
      visit.fused_memory_takers = memory_takers;
    }
  }

  void StoreForJob(const Node& node) {
    const StageRef stage = plan_.temporary.emplace_back(Store(node, CacheLevel::kDisk));
    visits_[&node].shared = stage;
  }

  StageRef Stored(const Node& node) const {
    if (node.cache != nullptr) return node.cache;
    const auto visit = visits_.find(&node);
    return visit == visits_.end() ? nullptr : visit->second.shared;
  }

  StageRef Store(const Node& node, CacheLevel level) {
    OperatorSpec writer = {.factory = node.type.writer,
                           .label = "Cache",
                           .takes_memory = true,
                           .partitions = node.layout->partitions};
    BuiltStage built = Build(Stage::Kind::kCache, node, std::move(writer), node);
    built.stage.spec.level = level;
    built.stage.output_type = node.type.descriptor;
    return Declare(std::move(built));
  }

  // `owner` is the node whose arguments `sink` uses.
  BuiltStage Build(Stage::Kind kind, const Node& node, OperatorSpec sink, const Node& owner) {
    BuiltStage built =
        BuildStage(kind, node, std::move(sink), [&](const Node& input) { return Stored(input); });
    built.stage.blobs.append_range(owner.blobs);
    built.stage.spec.task_memory = host_.task_memory();
    return built;
  }

  StageRef Declare(BuiltStage built) {
    return host_.Declare(std::move(built.stage), std::move(built.parents));
  }

  PlanHost& host_;
  absl::flat_hash_map<const Node*, Visit> visits_;
  JobPlan plan_;
};

}  // namespace

uint32_t SourcePartitions(int slots) { return std::max<int64_t>(kSourcePartitions, 4 * slots); }

absl::StatusOr<JobPlan> PlanJob(const std::vector<Sink>& sinks, PlanHost& host) {
  return Planner(host).Plan(sinks);
}

}  // namespace weir
