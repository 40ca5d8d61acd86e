#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/record_batch.h"
#include "arrow/table.h"
#include "engine/dataset/context.h"
#include "engine/driver/driver.h"
#include "engine/formats/arrow_status.h"
#include "engine/python/call.h"
#include "engine/python/gathered.h"
#include "engine/python/pieces.h"
#include "engine/python/step_operator.h"
#include "engine/table/operators.h"

namespace weir::python {
namespace {

absl::StatusOr<std::string> BytesOf(const Attachment& attachment) {
  if (const auto* bytes = std::get_if<0>(&attachment)) return **bytes;
  WEIR_ASSIGN_OR_RETURN(const Stream stream, WriteStream(*std::get<1>(attachment)));
  return absl::StrJoin(stream.pieces, "");
}

absl::Status ForEachPiece(const arrow::Table& pieces,
                          absl::FunctionRef<absl::Status(const Piece&)> take) {
  TableBatch view(pieces.schema());
  WEIR_ASSIGN_OR_RETURN(const auto chunks,
                        FromArrow(arrow::TableBatchReader(pieces).ToRecordBatches()));
  for (const auto& chunk : chunks) {
    WEIR_RETURN_IF_ERROR(view.Emit(*chunk, [&](Batch& batch) {
      for (size_t row = 0; row < batch.size(); ++row) {
        WEIR_RETURN_IF_ERROR(take(Piece::At(TableBatch::From(batch), row)));
      }
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::optional<Results>> CallInJob(Context& context, const Call& call,
                                                 const Job& job) {
  std::map<std::string, BlobRef> blobs;
  for (const auto& [name, attachment] : call.attachments) {
    WEIR_ASSIGN_OR_RETURN(std::string bytes, BytesOf(attachment));
    blobs[name] = internal::DriverOf(context).NewBlob(std::move(bytes));
  }
  TableNode pieces = CallNode(call.request, blobs, job);
  if (job.is_partitioned) {
    pieces.node->cache_level = CacheLevel::kDisk;
  } else {
    pieces = Spread(pieces);
  }
  WEIR_ASSIGN_OR_RETURN(const auto summary,
                        Collect(context, Summarize("Survey " + job.label, pieces)));
  if (summary->num_rows() == 0) return std::nullopt;

  Gathered gathered;
  WEIR_RETURN_IF_ERROR(ForEachPiece(*summary, [&](const Piece& piece) {
    const std::string output(piece.output);
    if (piece.verb == "error") return absl::FailedPreconditionError(piece.data);
    if (piece.verb == "rows") {
      return gathered.AddSchema(output, *DecodeSchema(piece.detail), piece.filled);
    }
    if (piece.verb != "called") gathered.AddBytes(piece.verb, output, piece.detail, piece.data);
    return absl::OkStatus();
  }));
  return std::move(gathered).Finish(call, [&](const std::string& output, const SchemaRef& schema) {
    return Result(Unpack(absl::StrCat("Unpack ", job.label), pieces, output, schema));
  });
}

}  // namespace weir::python
