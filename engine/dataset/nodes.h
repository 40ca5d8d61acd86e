#pragma once

// Builds the plan's nodes. Whatever needs no record type is compiled once, in nodes.cc.

#include <cstdint>
#include <memory>
#include <source_location>
#include <string_view>
#include <vector>

#include "engine/dataset/typed_batch.h"
#include "engine/executor/narrow_operators.h"
#include "engine/executor/output_sinks.h"
#include "engine/plan/node.h"

namespace weir::internal {

using Where = std::source_location;

template <typename T>
std::unique_ptr<Operator> MakeStageReader(OperatorSetup& setup) {
  return NewStageReader(setup, TypedBatch<T>::New());
}

template <typename T>
RecordType TypeOf() {
  serde::RequireEncodable<T>();
  return {&serde::Describe<T>(), kFactoryId<MakeStageReader<T>>, kFactoryId<NewCacheWriter>};
}

// A node under construction. `name` and `where` make its label.
class NodeBuilder {
 public:
  NodeBuilder(std::string_view name, Where where, FactoryId factory, RecordType type);
  NodeBuilder(const NodeBuilder&) = delete;
  NodeBuilder& operator=(const NodeBuilder&) = delete;
  ~NodeBuilder();

  Node& node() { return *node_; }

  // Each adds an input. A shuffle's sink gets the node's label, arguments and parameters, so those
  // come first.
  NodeInput& Read(const NodeRef& input);
  NodeInput& Shuffle(const NodeRef& input, Exchange exchange, FactoryId writer,
                     RecordType shuffled);
  void ShuffleForSort(const NodeRef& input, FactoryId writer, FactoryId sampler);

  NodeRef Finish();

 private:
  std::unique_ptr<Node> node_;
};

NodeRef UnionNode(Where where, const NodeRef& first, const NodeRef& second);
NodeRef SampleNode(Where where, const NodeRef& input, double fraction, uint64_t seed);
NodeRef RepartitionNode(std::string_view name, Where where, const NodeRef& input,
                        int64_t partitions);
// `sort` makes a sort by descending key, and `pack` adds its arguments.
NodeRef TopNode(Where where, const NodeRef& input, FactoryId sort, int64_t count,
                absl::FunctionRef<void(Node&)> pack);
absl::Status NothingToReduce(Where where);

// Sets `node.chosen_partitions`, or its error if the number is out of range.
void ChoosePartitions(int64_t partitions, Node& node);

}  // namespace weir::internal
