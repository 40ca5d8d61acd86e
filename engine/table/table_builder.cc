#include "engine/table/table_builder.h"

#include <numeric>
#include <utility>

#include "arrow/type.h"
#include "engine/executor/output_sinks.h"
#include "engine/executor/parameters.h"
#include "engine/table/table_batch.h"
#include "engine/table/table_keys.h"

namespace weir {
namespace {

std::unique_ptr<Operator> NewKeyShuffle(OperatorSetup& setup) {
  return NewHashShuffle(setup, [](OperatorSetup& of, RecordCursor&) -> std::unique_ptr<KeyReader> {
    return std::make_unique<TableKeys>(DecodeFields(of.spec.parameters));
  });
}

}  // namespace

TableBuilder::TableBuilder(std::string label, FactoryId factory, SchemaRef schema)
    : schema_(std::move(schema)) {
  node_.type = TableType(*schema_);
  node_.op = {.factory = factory, .label = std::move(label), .arguments = {node_.type.parameters}};
}

void TableBuilder::Read(const TableNode& input, Fields carried) {
  node_.keeps_keys = true;
  node_.inputs.push_back({.node = input.node, .carried = std::move(carried)});
}

NodeInput& TableBuilder::Shuffle(const TableNode& input, Exchange exchange, FactoryId writer) {
  NodeInput& added = node_.inputs.emplace_back(
      NodeInput{.node = input.node, .exchange = exchange, .key = {}, .carried = {}});
  added.shuffled = input.node->type;
  added.writer = node_.op;
  added.writer.factory = writer;
  added.writer.label = "Shuffle for " + node_.op.label;
  added.writer.takes_memory = true;
  return added;
}

NodeInput& TableBuilder::ShuffleByKey(const TableNode& input, const Fields& key, Fields carried) {
  NodeInput& added = Shuffle(input, Exchange::kByKey, kFactoryId<NewKeyShuffle>);
  added.writer.arguments.clear();
  added.writer.parameters = EncodeFields(key);
  added.key = key;
  added.carried = std::move(carried);
  return added;
}

NodeInput& TableBuilder::Gather(const TableNode& input, FactoryId writer) {
  node_.chosen_partitions = 1;
  return Shuffle(input, Exchange::kRoundRobin, writer);
}

NodeInput& TableBuilder::Gather(const TableNode& input) {
  return Gather(input, kFactoryId<NewRoundRobinShuffle>);
}

TableNode TableBuilder::Finish() { return {Seal(std::move(node_)), std::move(schema_)}; }

SchemaRef OutputSchema(const OperatorSpec& spec) { return DecodeSchema(spec.arguments[0]); }

std::string EncodeFields(const Fields& fields) { return serde::EncodeValue(fields); }

Fields DecodeFields(std::string_view bytes) { return DecodeOrThrow<Fields>(bytes); }

Fields FirstFields(size_t count) {
  Fields fields(count);
  std::ranges::iota(fields, 0);
  return fields;
}

Fields AllFields(const TableNode& table) { return FirstFields(table.schema->num_fields()); }

arrow::FieldVector PickFields(const arrow::Schema& schema, const Fields& fields) {
  arrow::FieldVector picked;
  for (const int field : fields) picked.push_back(schema.field(field));
  return picked;
}

TableNode Failed(absl::Status error, SchemaRef schema) {
  return {Seal({.error = std::move(error)}), std::move(schema)};
}

}  // namespace weir
