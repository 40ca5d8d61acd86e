#include "engine/dataset/nodes.h"

#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "engine/executor/keyed_operators.h"
#include "engine/plan/limits.h"

namespace weir::internal {
namespace {

std::string Label(std::string_view name, Where where) {
  const std::string_view path = where.file_name();
  return absl::StrCat(name, " at ", path.substr(path.rfind('/') + 1), ":", where.line());
}

}  // namespace

NodeBuilder::NodeBuilder(std::string_view name, Where where, FactoryId factory, RecordType type)
    : node_(std::make_unique<Node>()) {
  node_->op.label = Label(name, where);
  node_->op.factory = factory;
  node_->type = std::move(type);
}

NodeBuilder::~NodeBuilder() = default;

NodeInput& NodeBuilder::Read(const NodeRef& input) {
  return node_->inputs.emplace_back(NodeInput{.node = input});
}

NodeInput& NodeBuilder::Shuffle(const NodeRef& input, Exchange exchange, FactoryId writer,
                                RecordType shuffled) {
  node_->op.takes_memory = exchange != Exchange::kRoundRobin;
  NodeInput& added = Read(input);
  added.exchange = exchange;
  added.shuffled = std::move(shuffled);
  added.writer = node_->op;
  added.writer.factory = writer;
  added.writer.takes_memory = true;
  return added;
}

void NodeBuilder::ShuffleForSort(const NodeRef& input, FactoryId writer, FactoryId sampler) {
  NodeInput& added = Shuffle(input, Exchange::kByRange, writer, input->type);
  added.sampler = added.writer;
  added.sampler.factory = sampler;
  added.choose_ranges = ChooseRanges;
}

NodeRef NodeBuilder::Finish() { return Seal(std::move(*node_)); }

NodeRef UnionNode(Where where, const NodeRef& first, const NodeRef& second) {
  NodeBuilder builder("Union", where, kFactoryId<NewConcatenation>, first->type);
  builder.Read(first);
  builder.Read(second);
  builder.node().concatenates = builder.node().row_by_row = true;
  return builder.Finish();
}

NodeRef SampleNode(Where where, const NodeRef& input, double fraction, uint64_t seed) {
  NodeBuilder builder("Sample", where, kFactoryId<NewSample>, input->type);
  builder.Read(input);
  Node& node = builder.node();
  node.keeps_keys = node.row_by_row = true;
  node.op.parameters = SampleParameters(fraction, seed);
  if (!(fraction >= 0 && fraction <= 1)) {  // NOLINT(readability-simplify-boolean-expr): NaN.
    node.error = absl::InvalidArgumentError(
        absl::StrCat(node.op.label, ": the fraction is ", fraction, ", and must be from 0 to 1"));
  }
  return builder.Finish();
}

NodeRef RepartitionNode(std::string_view name, Where where, const NodeRef& input,
                        int64_t partitions) {
  NodeBuilder builder(name, where, kFactoryId<NewConcatenation>, input->type);
  builder.Shuffle(input, Exchange::kRoundRobin, kFactoryId<NewRoundRobinShuffle>, input->type);
  ChoosePartitions(partitions, builder.node());
  return builder.Finish();
}

NodeRef TopNode(Where where, const NodeRef& input, FactoryId sort, int64_t count,
                absl::FunctionRef<void(Node&)> pack) {
  const auto top_of_each_partition = [&](const NodeRef& rows) {
    NodeBuilder builder("Top", where, sort, input->type);
    builder.Read(rows);
    Node& node = builder.node();
    pack(node);
    node.op.parameters = SortParameters(count);
    node.op.takes_memory = true;
    if (count < 0) {
      node.error = absl::InvalidArgumentError(absl::StrCat(node.op.label, " cannot take ", count));
    }
    return builder.Finish();
  };
  return top_of_each_partition(RepartitionNode("Top", where, top_of_each_partition(input), 1));
}

absl::Status NothingToReduce(Where where) {
  return absl::FailedPreconditionError(
      absl::StrCat(Label("Reduce", where),
                   ": the dataset is empty, so there is no result; "
                   "Union it with a neutral value, or Count it first"));
}

void ChoosePartitions(int64_t partitions, Node& node) {
  if (partitions < 1 || partitions > kMaxChosenPartitions) {
    node.error = absl::InvalidArgumentError(absl::StrCat(node.op.label, ": ", partitions,
                                                         " partitions were asked for; give 1 to ",
                                                         kMaxChosenPartitions));
    return;
  }
  node.chosen_partitions = partitions;
}

}  // namespace weir::internal
