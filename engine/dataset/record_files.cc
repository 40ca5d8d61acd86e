#include "engine/dataset/record_files.h"

#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "engine/dataset/part_sink.h"
#include "engine/dataset/sources.h"
#include "engine/executor/parameters.h"
#include "engine/io/input.h"
#include "engine/shuffle/codec_timer.h"
#include "serde/record_file.h"
#include "serde/status.h"

namespace weir::internal {
namespace {

class RecordSource final : public Operator {
 public:
  RecordSource(OperatorSetup& setup, std::unique_ptr<Batch> batch)
      : Operator(setup),
        splits_(DecodeOrThrow<std::vector<Split>>(spec_.parameters)),
        batch_(std::move(batch)),
        scratch_(batch_->NewEmpty()) {}

  std::string Origin(size_t /*row*/) const override { return split_->file.path; }

 private:
  absl::Status Run(uint32_t partition, BatchSink emit) override {
    split_ = &splits_[partition];
    const std::string& path = split_->file.path;
    WEIR_ASSIGN_OR_RETURN(const InputReader input, InputReader::Open(split_->file));
    absl::StatusOr<serde::RecordFileReader> reader = serde::RecordFileReader::Open(
        [&](uint64_t offset, absl::Span<char> out) { return input.ReadAt(offset, out); },
        split_->file.size, split_->offset, split_->length);
    WEIR_RETURN_IF_ERROR(Annotate(reader.status(), path));
    stats().bytes_read += split_->length;
    while (true) {
      const absl::StatusOr<bool> more = DecodeNext(*reader);
      WEIR_RETURN_IF_ERROR(Annotate(more.status(), path));
      if (!*more) return input.CheckUnchanged();
      WEIR_RETURN_IF_ERROR(batch_->size() <= kBatchRows ? emit(*batch_)
                                                        : EmitAll(*batch_, *scratch_, emit));
    }
  }

  absl::StatusOr<bool> DecodeNext(serde::RecordFileReader& reader) {
    WEIR_ASSIGN_OR_RETURN(const std::optional<serde::Block> block, reader.Next());
    if (!block.has_value()) return false;
    WEIR_RETURN_IF_ERROR(batch_->Decode({*block}, workspace_.codec));
    return true;
  }

  const std::vector<Split> splits_;
  const Split* split_ = nullptr;
  const std::unique_ptr<Batch> batch_;
  const std::unique_ptr<Batch> scratch_;
};

class RecordSink final : public PartSink {
 public:
  RecordSink(OperatorSetup& setup, const serde::TypeDescriptor& type, RecordsIn records)
      : PartSink(setup),
        type_(type),
        records_(records),
        file_(
            [this](std::string_view bytes) {
              stats().traffic.bytes += static_cast<int64_t>(bytes.size());
              return part().Append(bytes);
            },
            {.codec = workspace_.codec, .zstd_level = workspace_.zstd_level}) {}

 private:
  absl::Status Write(const Batch& batch) override {
    const CodecTimer timer(stats().traffic);
    stats().traffic.rows += static_cast<int64_t>(batch.size());
    return file_.Append(type_, records_(batch), batch.size());
  }

  absl::Status End() override { return file_.Finish(); }

  const serde::TypeDescriptor& type_;
  const RecordsIn records_;
  serde::RecordFileWriter file_;
};

}  // namespace

std::unique_ptr<Operator> NewRecordSource(OperatorSetup& setup, std::unique_ptr<Batch> batch) {
  return std::make_unique<RecordSource>(setup, std::move(batch));
}

std::unique_ptr<Operator> NewRecordSink(OperatorSetup& setup, const serde::TypeDescriptor& type,
                                        RecordsIn records) {
  return std::make_unique<RecordSink>(setup, type, records);
}

NodeRef RecordsNode(Where where, FactoryId source, RecordType type, std::string pattern) {
  NodeRef node = FilesNode("ReadRecords", where, source, std::move(type), std::move(pattern),
                           absl::DataLossError("not a Weir record file: it is empty"));
  node->encoded_types.push_back(
      {node->type.descriptor, absl::StrCat("the input of ", node->op.label)});
  return node;
}

Output RecordsOutput(Where where, const NodeRef& input, FactoryId sink, std::string destination) {
  Output output = PartsOutput("WriteRecords", where, input, sink, std::move(destination), ".weir");
  Node& node = *output.sink.node;
  node.type = input->type;
  node.encoded_types.push_back(
      {node.type.descriptor, absl::StrCat("the output of ", node.op.label)});
  return output;
}

}  // namespace weir::internal
