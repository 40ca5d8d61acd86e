#include "engine/python/step_operator.h"

#include <memory>
#include <utility>
#include <vector>

#include "arrow/buffer.h"
#include "arrow/record_batch.h"
#include "engine/executor/parameters.h"
#include "engine/python/chunk_reader.h"
#include "engine/python/gathered.h"
#include "engine/python/pieces.h"
#include "engine/shuffle/cancellation.h"
#include "engine/table/table_builder.h"
#include "serde/status.h"

namespace weir::python {
namespace {

struct CallSettings {
  Request request;
  std::map<std::string, BlobId> attachments;
  std::vector<std::pair<std::string, std::string>> inputs;  // Each name, and its schema.
  bool is_partitioned = false;
  Fields key;
};

class CallOperator final : public Operator {
 public:
  explicit CallOperator(OperatorSetup& setup)
      : Operator(setup), settings_(DecodeOrThrow<CallSettings>(Argument(spec_, 0))) {
    for (const auto& input : inputs_) input->PromiseReadOnly();
  }

  // A node has the partitions of all its inputs together. Whole inputs are all read in the first.
  void Open(uint32_t begin, uint32_t end) override {
    if (settings_.is_partitioned) return Operator::Open(begin, end);
    if (begin == 0) Operator::Open(0, 1);
  }

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    if (!settings_.is_partitioned && partition > 0) return absl::OkStatus();
    for (size_t index = 0; const auto& [name, schema] : settings_.inputs) {
      ChunkReader& reader =
          readers_.contains(name)
              ? readers_.at(name)
              : readers_.try_emplace(name, DecodeSchema(schema), settings_.key).first->second;
      reader.Start([=, this](BatchSink take) { return Pull(index, partition, take); });
      ++index;
    }
    absl::Status status;
    try {
      status = settings_.is_partitioned ? CallOnPartition(emit) : CallOnce(emit);
    } catch (...) {
      status = Failure();
    }
    // An input that has stopped midway must unwind while this operator runs.
    if (!status.ok() || !settings_.is_partitioned) readers_.clear();
    Resume();
    return status;
  }

  absl::Status CallOnPartition(BatchSink emit) {
    ChunkReader& reader = readers_.begin()->second;
    WEIR_ASSIGN_OR_RETURN(const bool has_rows, reader.HasRows());
    if (has_rows) WEIR_RETURN_IF_ERROR(MakeCall(emit));
    return reader.Drain();
  }

  // The step's own error is a result. As the job's error, it would pass for the sign of a wrong
  // guess at an input's types, and the step would run again.
  absl::Status CallOnce(BatchSink emit) {
    absl::Status status = MakeCall(emit);
    if (!absl::IsOutOfRange(status)) return status;
    return writer_.Write({.verb = "error", .data = status.message()}, emit);
  }

  absl::Status MakeCall(BatchSink emit) {
    WEIR_RETURN_IF_ERROR(Converse(
        settings_.request, [this] { return workspace_.cancellation->Check(); },
        [&](const Message& message, Child& child) { return Handle(message, child, emit); }));
    return writer_.Write({.verb = "called"}, emit);
  }

  absl::Status Handle(const Message& message, Child& child, BatchSink emit) {
    if (message.verb == "fetch") {
      const auto blob = task_.find_blob(settings_.attachments.at(message.name));
      return child.Send("", "", "", {blob->bytes()});
    }
    if (message.verb == "read") return readers_.at(message.name).SendNext(child);
    if (message.verb != "rows") {
      return writer_.Write(
          {message.verb, message.name, message.detail, "", std::string_view(*message.payload)},
          emit);
    }
    const absl::StatusOr<arrow::RecordBatchVector> batches = ReadStream(message.payload);
    WEIR_RETURN_IF_ERROR(InOutput(batches.status(), message.name));
    for (const auto& batch : *batches) {
      WEIR_RETURN_IF_ERROR(writer_.WriteRows(message.name, *batch, emit));
    }
    return absl::OkStatus();
  }

  const CallSettings settings_;
  std::map<std::string, ChunkReader> readers_;
  PieceWriter writer_;
};

}  // namespace

TableNode CallNode(const Request& request, const std::map<std::string, BlobRef>& attachments,
                   const Job& job) {
  TableBuilder builder(job.label, kFactoryId<MakeOperator<CallOperator>>, Piece::Schema());
  CallSettings settings = {
      .request = request, .is_partitioned = job.is_partitioned, .key = job.key};
  for (const auto& [name, blob] : attachments) {
    settings.attachments[name] = blob->id;
    builder.node().blobs.push_back(blob);
  }
  for (const auto& [name, table] : job.inputs) {
    settings.inputs.emplace_back(name, EncodeSchema(*table.schema));
    const bool stays = job.is_partitioned && job.key.empty();
    builder.Read(stays ? table : SortWithin("Group for " + job.label, table, job.key, {}), {});
  }
  if (job.inputs.empty()) {
    builder.node().lay_out = [](uint32_t) { return SourceLayout{.weights = {1}}; };
  }
  builder.AddArgument(serde::EncodeValue(settings));
  return builder.Finish();
}

}  // namespace weir::python
