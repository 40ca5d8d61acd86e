#include "engine/table/files.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "engine/dataset/context.h"
#include "engine/dataset/input_patterns.h"
#include "engine/driver/interrupt.h"
#include "engine/executor/operator.h"
#include "engine/formats/conform.h"
#include "engine/formats/piece_reader.h"
#include "engine/table/operators.h"
#include "engine/table/table_batch.h"
#include "serde/status.h"

namespace weir {
namespace {

class ScanSource final : public Operator {
 public:
  explicit ScanSource(OperatorSetup& setup)
      : Operator(setup), reader_(DecodeScanPlan(spec_.parameters)), batch_(reader_.schema()) {}

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    const auto pass_on = [&](const arrow::RecordBatch& rows) { return batch_.Emit(rows, emit); };
    WEIR_ASSIGN_OR_RETURN(const int64_t bytes, reader_.Read(partition, spec_.thinned, pass_on));
    stats().bytes_read += bytes;
    return absl::OkStatus();
  }

  PieceReader reader_;
  TableBatch batch_;
};

class WriteSink final : public Operator {
 public:
  explicit WriteSink(OperatorSetup& setup)
      : Operator(setup),
        writer_(spec_.parameters, task_.attempt, static_cast<int64_t>(workspace_.memory_limit)),
        held_(writer_.schema()) {
    inputs_[0]->PromiseReadOnly();
  }

 private:
  // Writers, and the readers of Arrow files, have a cost for each batch.
  static constexpr size_t kHeldRows = 8 * kBatchRows;

  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    return Pull(0, partition, [&](Batch& batch) {
      held_.Keep(batch);
      return held_.size() >= kHeldRows || held_.kept_bytes() >= kBatchBytes ? Flush()
                                                                            : absl::OkStatus();
    });
  }

  absl::Status Flush() {
    stats().traffic.rows += static_cast<int64_t>(held_.size());
    if (!held_.empty()) WEIR_RETURN_IF_ERROR(writer_.Write(*held_.ToArrow(writer_.schema())));
    held_.Clear();
    return absl::OkStatus();
  }

  absl::Status Commit() override {
    WEIR_RETURN_IF_ERROR(Flush());
    WEIR_ASSIGN_OR_RETURN(task_.outcome.result, writer_.Finish());
    stats().traffic.bytes += writer_.bytes_written();
    return absl::OkStatus();
  }

  PartsWriter writer_;
  TableBatch held_;
};

// Refuses rows that could not be read together with those that the folder keeps. Its first part
// stands for all.
absl::Status CheckFitsFolder(const WriteRequest& request, const arrow::Schema& schema,
                             const std::vector<int>& partition_columns) {
  if (request.mode == WriteMode::kReplace) return absl::OkStatus();
  const absl::StatusOr<std::vector<InputFile>> files = ListInput(request.path);
  if (!files.ok() || files->empty()) return absl::OkStatus();
  const std::string& part = files->front().path;
  const auto old = TableSource::Open({.patterns = {part}});
  if (!old.ok() || (*old)->estimated_rows() == 0) return absl::OkStatus();
  const bool stores_types = !(*FormatOfPath(part))->open_text;
  const auto header = request.options.find("header");
  if (header != request.options.end() && header->second == "false" &&
      FindColumn(schema, (*old)->schema()->field(0)->name()) >= 0) {
    return RefuseOutput(request.path, "its files have a header; leave out HEADER false");
  }
  for (int column = 0; column < schema.num_fields(); ++column) {
    const arrow::Field& field = *schema.field(column);
    const int found = FindColumn(*(*old)->schema(), field.name());
    if (found < 0) continue;
    const TypeRef& had = (*old)->schema()->field(found)->type();
    // A day and its midnight would be two folders for one partition.
    const bool fits = std::ranges::contains(partition_columns, column)
                          ? !arrow::is_temporal(had->id()) ||
                                !arrow::is_temporal(field.type()->id()) || had->Equals(field.type())
                          : !stores_types || MergeTypes(had, field.type()) != nullptr;
    if (fits) continue;
    return RefuseOutput(request.path, absl::StrCat("column ", field.name(), " is ", TypeName(*had),
                                                   " there and ", TypeName(*field.type()),
                                                   " here; cast it, or replace the folder"));
  }
  return absl::OkStatus();
}

}  // namespace

TableNode Scan(std::string label, std::shared_ptr<const TableSource> source,
               const std::vector<int>& columns, const std::vector<ScanHint>& hints) {
  arrow::FieldVector fields;
  for (const int column : columns) fields.push_back(source->schema()->field(column));
  SchemaRef schema = arrow::schema(std::move(fields));
  Node node = {.op = {.factory = kFactoryId<MakeOperator<ScanSource>>, .label = std::move(label)},
               .type = TableType(*schema)};
  node.input_pattern = internal::JoinPatterns(source->patterns());
  node.lay_out = [source = std::move(source), columns, hints](uint32_t partitions) {
    return source->LayOut(columns, hints, partitions);
  };
  return {Seal(std::move(node)), std::move(schema)};
}

absl::StatusOr<int64_t> Write(Context& context, const TableNode& input,
                              const WriteRequest& request) {
  const ActionScope action;
  WEIR_ASSIGN_OR_RETURN(
      const std::unique_ptr<TableOutput> output,
      TableOutput::Stage(request, input.schema, internal::InputPatterns({input.node})));
  WEIR_RETURN_IF_ERROR(CheckFitsFolder(request, *input.schema, output->partition_columns()));
  // Sorted rows give each partition few parts, and each task one open file.
  std::vector<SortKey> keys;
  for (const int column : output->partition_columns()) keys.push_back({.column = column});
  const TableNode rows =
      keys.empty() ? input
                   : Sort(absl::StrCat("Sort ", absl::StrJoin(request.partition_by, ", ")), input,
                          keys, std::nullopt);

  Node sink = {.op = {.factory = kFactoryId<MakeOperator<WriteSink>>,
                      .label = absl::StrCat("Write ", request.path),
                      .parameters = output->parameters(),
                      .takes_memory = true}};
  sink.inputs.push_back({.node = rows.node});
  int64_t count = 0;
  const auto commit = [&](Context&, const std::vector<std::string>& results) -> absl::Status {
    WEIR_ASSIGN_OR_RETURN(count, output->Commit(results));
    return absl::OkStatus();
  };
  WEIR_RETURN_IF_ERROR(context.Run({{.sink = {.node = Seal(std::move(sink))}, .deliver = commit}}));
  return count;
}

}  // namespace weir
