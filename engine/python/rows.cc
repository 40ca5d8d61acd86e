#include "engine/python/rows.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/ipc/reader.h"
#include "arrow/ipc/writer.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/conform.h"

namespace weir::python {
namespace {

class Gatherer final : public arrow::io::OutputStream {
 public:
  arrow::Status Write(const std::shared_ptr<arrow::Buffer>& data) override {
    stream.pieces.emplace_back(*data);
    stream.owners.push_back(data);
    position_ += data->size();
    return arrow::Status::OK();
  }
  arrow::Status Write(const void* data, int64_t size) override {
    return Write(arrow::Buffer::FromString(std::string(static_cast<const char*>(data), size)));
  }
  arrow::Result<int64_t> Tell() const override { return position_; }
  arrow::Status Close() override { return arrow::Status::OK(); }
  bool closed() const override { return false; }

  Stream stream;

 private:
  int64_t position_ = 0;
};

absl::StatusOr<std::shared_ptr<arrow::ArrayData>> Convert(std::shared_ptr<arrow::ArrayData> column,
                                                          const arrow::Field& field) {
  if (column->type->Equals(*field.type())) return column;
  if (column->GetNullCount() == column->length) {
    WEIR_ASSIGN_OR_RETURN(const auto nulls,
                          FromArrow(arrow::MakeArrayOfNull(field.type(), column->length)));
    return nulls->data();
  }
  auto converted = Conform(std::move(column), field.type(), false);
  if (converted.ok()) return converted;
  // The cure that it offers is an option of files.
  const std::string_view cause = converted.status().message();
  const size_t cure = cause.find("; pass truncate_nanoseconds");
  return absl::OutOfRangeError(absl::StrCat(
      "column ", field.name(), ": ", cause.substr(0, cure),
      cure == cause.npos ? "" : "; round it to microseconds, as .dt.floor(\"us\") does"));
}

absl::StatusOr<SchemaRef> CanonicalSchema(const arrow::Schema& schema) {
  arrow::FieldVector fields;
  for (const auto& field : schema.fields()) {
    if (schema.GetFieldIndex(field->name()) < 0) {
      return absl::OutOfRangeError(absl::StrCat("two columns are named ", field->name()));
    }
    fields.push_back(arrow::field(field->name(), CanonicalType(field->type())));
  }
  return arrow::schema(std::move(fields));
}

}  // namespace

absl::StatusOr<Stream> WriteStream(const arrow::Table& rows) {
  Gatherer gatherer;
  arrow::ipc::IpcWriteOptions options;
  options.use_threads = false;
  WEIR_ASSIGN_OR_RETURN(const auto writer,
                        FromArrow(arrow::ipc::MakeStreamWriter(&gatherer, rows.schema(), options)));
  WEIR_RETURN_IF_ERROR(FromArrow(writer->WriteTable(rows)));
  WEIR_RETURN_IF_ERROR(FromArrow(writer->Close()));
  return std::move(gatherer.stream);
}

absl::StatusOr<arrow::RecordBatchVector> ReadStream(std::shared_ptr<arrow::Buffer> stream) {
  arrow::io::BufferReader input(std::move(stream));
  arrow::ipc::IpcReadOptions options;
  options.use_threads = false;
  WEIR_ASSIGN_OR_RETURN(const auto reader,
                        FromArrow(arrow::ipc::RecordBatchStreamReader::Open(&input, options)));
  WEIR_ASSIGN_OR_RETURN(const SchemaRef schema, CanonicalSchema(*reader->schema()));
  WEIR_ASSIGN_OR_RETURN(arrow::RecordBatchVector batches, FromArrow(reader->ToRecordBatches()));
  for (auto& batch : batches) {
    WEIR_RETURN_IF_ERROR(FromArrow(batch->Validate()));
    WEIR_ASSIGN_OR_RETURN(batch, Fit(*batch, schema));
  }
  if (batches.empty()) {
    WEIR_ASSIGN_OR_RETURN(batches.emplace_back(), FromArrow(arrow::RecordBatch::MakeEmpty(schema)));
  }
  return batches;
}

std::string FilledColumns(const arrow::RecordBatch& rows) {
  std::string filled;
  for (const auto& column : rows.column_data()) {
    filled += column->GetNullCount() < column->length ? '1' : '0';
  }
  return filled;
}

absl::Status CommonSchema::Add(const arrow::Schema& schema, std::string_view filled) {
  if (schema.num_fields() == 0) return absl::OkStatus();
  if (columns_.empty()) {
    for (const auto& field : schema.fields()) {
      columns_.push_back({field->name(), arrow::null(), false});
    }
  }
  const auto is_missing = [&](const Known& known) { return schema.GetFieldIndex(known.name) < 0; };
  if (schema.num_fields() != std::ssize(columns_) || std::ranges::any_of(columns_, is_missing)) {
    const auto name = [](std::string* out, const Known& known) { *out += known.name; };
    return absl::FailedPreconditionError(absl::StrCat(
        "one part has the columns (", absl::StrJoin(columns_, ", ", name), ") and another (",
        absl::StrJoin(schema.field_names(), ", "), "); give all the same columns"));
  }
  for (Known& known : columns_) {
    const int index = schema.GetFieldIndex(known.name);
    const TypeRef& type = schema.field(index)->type();
    if (!known.is_filled) {
      known.is_filled = filled[index] == '1';
      if (known.is_filled || known.type->id() == arrow::Type::NA) known.type = type;
    } else if (filled[index] == '1') {
      TypeRef merged = MergeTypes(known.type, type);
      if (merged == nullptr) {
        return absl::FailedPreconditionError(
            absl::StrCat("column ", known.name, " is ", TypeName(*known.type), " in one part and ",
                         TypeName(*type), " in another; give it one type"));
      }
      known.type = std::move(merged);
    }
  }
  return absl::OkStatus();
}

SchemaRef CommonSchema::Finish(const SchemaRef& declared) const {
  if (columns_.empty()) return declared;
  arrow::FieldVector fields;
  for (const Known& known : columns_) {
    const int index = known.is_filled || !declared ? -1 : FindColumn(*declared, known.name);
    fields.push_back(
        arrow::field(known.name, index < 0 ? known.type : declared->field(index)->type()));
  }
  return arrow::schema(std::move(fields));
}

absl::StatusOr<std::shared_ptr<arrow::RecordBatch>> Fit(const arrow::RecordBatch& rows,
                                                        const SchemaRef& schema) {
  arrow::ArrayDataVector columns;
  for (const auto& field : schema->fields()) {
    const int index = rows.schema()->GetFieldIndex(field->name());
    if (index < 0)
      return absl::OutOfRangeError(absl::StrCat("a part lacks column ", field->name()));
    WEIR_ASSIGN_OR_RETURN(columns.emplace_back(), Convert(rows.column_data(index), *field));
  }
  return arrow::RecordBatch::Make(schema, rows.num_rows(), std::move(columns));
}

}  // namespace weir::python
