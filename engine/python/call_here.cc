#include <utility>

#include "arrow/buffer.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "engine/formats/arrow_status.h"
#include "engine/python/call.h"
#include "engine/python/gathered.h"
#include "engine/python/rows.h"

namespace weir::python {
namespace {

absl::Status SendAttachment(const Attachment& attachment, Child& child) {
  if (const auto* bytes = std::get_if<0>(&attachment)) return child.Send("", "", "", {**bytes});
  WEIR_ASSIGN_OR_RETURN(const Stream stream, WriteStream(*std::get<1>(attachment)));
  return child.Send("", "", "", stream.pieces);
}

}  // namespace

absl::StatusOr<Results> CallHere(const Call& call, const std::function<absl::Status()>& check) {
  Gathered gathered;
  std::map<std::string, arrow::RecordBatchVector> rows;
  WEIR_RETURN_IF_ERROR(Converse(call.request, check, [&](const Message& message, Child& child) {
    if (message.verb == "fetch") return SendAttachment(call.attachments.at(message.name), child);
    if (message.verb != "rows") {
      gathered.AddBytes(message.verb, message.name, message.detail,
                        std::string_view(*message.payload));
      return absl::OkStatus();
    }
    const absl::StatusOr<arrow::RecordBatchVector> batches = ReadStream(message.payload);
    WEIR_RETURN_IF_ERROR(InOutput(batches.status(), message.name));
    for (const auto& batch : *batches) {
      WEIR_RETURN_IF_ERROR(
          gathered.AddSchema(message.name, *batch->schema(), FilledColumns(*batch)));
      if (batch->num_rows() > 0) rows[message.name].push_back(batch);
    }
    return absl::OkStatus();
  }));
  return std::move(gathered).Finish(
      call, [&](const std::string& output, const SchemaRef& schema) -> absl::StatusOr<Result> {
        for (auto& batch : rows[output]) {
          WEIR_ASSIGN_OR_RETURN(batch, Fit(*batch, schema));
        }
        return FromArrow(arrow::Table::FromRecordBatches(schema, rows[output]));
      });
}

}  // namespace weir::python
