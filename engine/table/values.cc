// Tables to and from the driver.

#include <algorithm>
#include <utility>

#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "engine/dataset/context.h"
#include "engine/driver/driver.h"
#include "engine/formats/arrow_status.h"
#include "engine/table/operators.h"
#include "engine/table/table_batch.h"

namespace weir {
namespace {

std::unique_ptr<Operator> NewValues(OperatorSetup& setup) {
  return internal::NewValuesSource(
      setup, std::make_unique<TableBatch>(DecodeSchema(setup.spec.arguments[0])));
}

absl::StatusOr<std::shared_ptr<arrow::Table>> Assemble(const SchemaRef& schema,
                                                       std::vector<std::string> results) {
  constexpr size_t kChunkBytes = size_t{4} << 20;
  arrow::RecordBatchVector chunks;
  TableBatch decoded(schema);
  TableBatch chunk(schema);
  const auto flush = [&] {
    if (!chunk.empty()) chunks.push_back(chunk.CopyToArrow(schema));
    chunk.Clear();
  };
  for (std::string& result : results) {
    const std::string owned = std::move(result);
    for (std::string_view blocks = owned; !blocks.empty();) {
      WEIR_ASSIGN_OR_RETURN(const serde::Block block, serde::ConsumeBlock(blocks));
      WEIR_RETURN_IF_ERROR(decoded.Decode({block}, {}));
      if (chunk.kept_bytes() + decoded.MeasureRows(decoded.size()) > kChunkBytes) flush();
      chunk.Keep(decoded);
    }
  }
  flush();
  return FromArrow(arrow::Table::FromRecordBatches(schema, chunks));
}

}  // namespace

absl::StatusOr<TableNode> Values(std::string label, Context& context, const arrow::Table& rows) {
  TableBatch all(rows.schema());
  TableBatch part(rows.schema());
  const auto keep = [&](Batch& batch) {
    all.Keep(batch);
    return absl::OkStatus();
  };
  arrow::TableBatchReader reader(rows);
  while (true) {
    WEIR_ASSIGN_OR_RETURN(const auto chunk, FromArrow(reader.Next()));
    if (chunk == nullptr) break;
    WEIR_RETURN_IF_ERROR(part.Emit(*chunk, keep));
  }
  // A partition of a few rows costs more than they do.
  constexpr int64_t kLeastPartitionBytes = int64_t{64} << 10;
  Driver& driver = internal::DriverOf(context);
  const int64_t wanted = std::min<int64_t>(all.kept_bytes() / kLeastPartitionBytes, all.size());
  const int64_t partitions = wanted <= 1 ? 1 : std::min<int64_t>(wanted, driver.SourcePartitions());
  const NodeRef node =
      internal::ValuesNode(internal::Where::current(), driver, TableType(*rows.schema()),
                           kFactoryId<NewValues>, all, partitions);
  WEIR_RETURN_IF_ERROR(node->error);
  node->chosen_partitions = 0;  // The user did not choose them.
  node->op.label = std::move(label);
  node->op.arguments = {node->type.parameters};
  return TableNode{node, rows.schema()};
}

absl::StatusOr<std::shared_ptr<arrow::Table>> Collect(Context& context, const TableNode& input) {
  Output output =
      internal::CollectOutput(context, "Collect", internal::Where::current(), input.node, {});
  output.sink.node->op.label = "Collect";
  std::shared_ptr<arrow::Table> table;
  output.deliver = [&](Context&, std::vector<std::string> results) {
    WEIR_ASSIGN_OR_RETURN(table, Assemble(input.schema, std::move(results)));
    return absl::OkStatus();
  };
  WEIR_RETURN_IF_ERROR(context.Run({std::move(output)}));
  return table;
}

}  // namespace weir
