#include "engine/plan/stage_builder.h"

#include <algorithm>
#include <utility>

namespace weir {
namespace {

class Builder {
 public:
  Builder(Stage::Kind kind, StoredStage stored) : stored_(stored) { built_.stage.kind = kind; }

  BuiltStage Build(const Node& node, OperatorSpec sink) && {
    sink.inputs = {AddNode(node, 0, true)};
    Add(std::move(sink), false);
    built_.stage.partitions = node.layout->partitions;
    return std::move(built_);
  }

 private:
  // `row_by_row` says that all operators between the node and the sink are.
  uint32_t AddNode(const Node& node, uint32_t offset, bool row_by_row) {
    if (const StageRef stage = stored_(node)) {
      return AddReader(stage, node.type, node.layout->partitions, {.offset = offset});
    }
    OperatorSpec op = node.op;
    op.partitions = node.layout->partitions;
    for (uint32_t i = 0; i < node.inputs.size(); ++i) {
      op.inputs.push_back(AddInput(node, i, offset, row_by_row));
      if (node.concatenates) offset += built_.stage.spec.operators.back().partitions;
    }
    built_.stage.blobs.append_range(node.blobs);
    if (const auto& source = node.layout->source) {
      op.parameters = source->parameters;
      op.thinned = row_by_row && built_.stage.kind == Stage::Kind::kSample;
      built_.stage.leaves.push_back({.op = NextIndex(), .offset = offset, .source = source});
    }
    return Add(std::move(op), node.shrinks);
  }

  uint32_t AddInput(const Node& node, uint32_t index, uint32_t offset, bool row_by_row) {
    const NodeInput& input = node.inputs[index];
    // A join treats each row of one side alone if the other side may be read again. That side must
    // be stored: computed again, it would be counted again, and might differ.
    const NodeInput* other = node.inputs.size() == 2 ? &node.inputs[1 - index] : nullptr;
    const bool other_repeatable = other != nullptr && other->repeatable &&
                                  (other->shuffle != nullptr || stored_(*other->node) != nullptr);
    const bool whole = node.op.broadcast_input == index;
    if (input.shuffle == nullptr) {
      const bool streamed = node.row_by_row || node.op.broadcast_input.has_value();
      const uint32_t added = AddNode(*input.node, offset, row_by_row && streamed);
      if (whole) built_.stage.leaves.back().whole = true;  // A chain from one cache.
      return added;
    }
    return AddReader(
        input.shuffle, input.shuffled, input.writer.partitions,
        {.offset = offset, .whole = whole, .sliceable = row_by_row && other_repeatable && !whole});
  }

  uint32_t AddReader(const StageRef& stage, const RecordType& type, uint32_t partitions,
                     Leaf leaf) {
    if (!std::ranges::contains(built_.parents, stage)) built_.parents.push_back(stage);
    leaf.op = NextIndex();
    built_.stage.leaves.push_back(std::move(leaf));
    return Add({.factory = type.reader,
                .parameters = type.parameters,
                .partitions = partitions,
                .reads = stage->id},
               false);
  }

  uint32_t NextIndex() const { return built_.stage.spec.operators.size(); }

  uint32_t Add(OperatorSpec op, bool shrinks) {
    built_.stage.spec.operators.push_back(std::move(op));
    built_.stage.shrinks.push_back(shrinks);
    return NextIndex() - 1;
  }

  StoredStage stored_;
  BuiltStage built_;
};

}  // namespace

BuiltStage BuildStage(Stage::Kind kind, const Node& node, OperatorSpec sink, StoredStage stored) {
  return Builder(kind, stored).Build(node, std::move(sink));
}

}  // namespace weir
