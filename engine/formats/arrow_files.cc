#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"
#include "arrow/ipc/reader.h"
#include "arrow/ipc/writer.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/util/compression.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/built_in.h"
#include "engine/formats/options.h"

namespace weir {
namespace {

// Reads both of Arrow's IPC formats. Only the file format, which has an index, can be split.
class ArrowReader final : public FileReader {
 public:
  explicit ArrowReader(Input input) : input_(std::move(input)) { options_.use_threads = false; }

  absl::Status Open() {
    WEIR_ASSIGN_OR_RETURN(size_, Checked(input_.bytes->GetSize()));
    WEIR_ASSIGN_OR_RETURN(const auto magic,
                          Checked(input_.bytes->ReadAt(0, std::min<int64_t>(size_, 6))));
    if (magic->ToString() != "ARROW1") return OpenStream().status();
    WEIR_ASSIGN_OR_RETURN(file_,
                          Checked(arrow::ipc::RecordBatchFileReader::Open(input_.bytes, options_)));
    return absl::OkStatus();
  }

  absl::StatusOr<FileFacts> Describe() override {
    if (file_ == nullptr) {
      WEIR_ASSIGN_OR_RETURN(const auto stream, OpenStream());
      return FileFacts{.schema = stream->schema()};
    }
    const int64_t batches = file_->num_record_batches();
    const int64_t bytes_each = size_ / (batches + 1) + 1;
    const int64_t fields = std::max(file_->schema()->num_fields(), 1);
    return FileFacts{.schema = file_->schema(), .cut = [=](const auto& columns, const auto&) {
                       constexpr int64_t kPieceBytes = int64_t{4} << 20;
                       const int64_t step = (kPieceBytes / bytes_each) + 1;
                       std::vector<Piece> pieces;
                       for (int64_t begin = 0; begin < batches; begin += step) {
                         const int64_t count = std::min(step, batches - begin);
                         pieces.push_back({begin, begin + count,
                                           count * bytes_each * std::ssize(columns) / fields});
                       }
                       return pieces;
                     }};
  }

  absl::Status Read(const Piece& piece, const std::vector<int>& columns,
                    BatchConsumer consume) override {
    // To Arrow no column means all, so one is read and dropped.
    const std::vector<int> included = columns.empty() ? std::vector{0} : columns;
    if (std::exchange(options_.included_fields, included) != included && file_ != nullptr)
      WEIR_RETURN_IF_ERROR(Open());
    const auto pass_on = [&](const arrow::RecordBatch& batch) {
      WEIR_RETURN_IF_ERROR(Annotate(FromArrow(batch.ValidateFull()), input_.name));
      return consume(columns.empty() ? **batch.SelectColumns({}) : batch);
    };
    if (file_ == nullptr) {
      WEIR_ASSIGN_OR_RETURN(const auto stream, OpenStream());
      while (true) {
        WEIR_ASSIGN_OR_RETURN(const auto batch, Checked(stream->Next()));
        if (batch == nullptr) return absl::OkStatus();
        WEIR_RETURN_IF_ERROR(pass_on(*batch));
      }
    }
    for (int index = piece.begin; index < std::min<int64_t>(piece.end, file_->num_record_batches());
         ++index) {
      WEIR_ASSIGN_OR_RETURN(const auto batch, Checked(file_->ReadRecordBatch(index)));
      WEIR_RETURN_IF_ERROR(pass_on(*batch));
    }
    return absl::OkStatus();
  }

 private:
  template <typename T>
  absl::StatusOr<T> Checked(arrow::Result<T> result) const {
    if (result.ok()) return *std::move(result);
    return Annotate(FromArrow(result.status()),
                    absl::StrCat("cannot read ", input_.name, " as Arrow IPC"));
  }

  absl::StatusOr<std::shared_ptr<arrow::ipc::RecordBatchStreamReader>> OpenStream() const {
    WEIR_ASSIGN_OR_RETURN(const auto bytes,
                          Checked(arrow::io::RandomAccessFile::GetStream(input_.bytes, 0, size_)));
    return Checked(arrow::ipc::RecordBatchStreamReader::Open(bytes, options_));
  }

  const Input input_;
  int64_t size_ = 0;
  arrow::ipc::IpcReadOptions options_;
  std::shared_ptr<arrow::ipc::RecordBatchFileReader> file_;
};

class ArrowWriter final : public TableWriter {
 public:
  ArrowWriter(std::shared_ptr<arrow::ipc::RecordBatchWriter> writer, SchemaRef schema)
      : writer_(std::move(writer)), schema_(std::move(schema)) {}

  absl::Status Write(const arrow::RecordBatch& batch) override {
    return FromArrow(writer_->WriteRecordBatch(
        *arrow::RecordBatch::Make(schema_, batch.num_rows(), batch.column_data())));
  }
  absl::Status Finish() override { return FromArrow(writer_->Close()); }

 private:
  const std::shared_ptr<arrow::ipc::RecordBatchWriter> writer_;
  const SchemaRef schema_;
};

absl::StatusOr<std::unique_ptr<TableWriter>> NewArrowWriter(const WriterSetup& setup) {
  OptionReader reader(setup.options);
  const std::string codec = reader.Choice("compression", {"none", "zstd", "lz4"}).value_or("none");
  WEIR_RETURN_IF_ERROR(reader.status());
  arrow::ipc::IpcWriteOptions options;
  options.use_threads = false;
  if (codec != "none") {
    WEIR_ASSIGN_OR_RETURN(
        options.codec,
        FromArrow(arrow::util::Codec::Create(codec == "zstd" ? arrow::Compression::ZSTD
                                                             : arrow::Compression::LZ4_FRAME)));
  }
  WEIR_ASSIGN_OR_RETURN(auto writer,
                        FromArrow(arrow::ipc::MakeFileWriter(setup.out, setup.schema, options)));
  return std::make_unique<ArrowWriter>(std::move(writer), setup.schema);
}

}  // namespace

Format ArrowFormat() {
  return {
      .name = "arrow",
      .extensions = {".arrow", ".feather", ".ipc"},
      .read_options = {"truncate_nanoseconds"},
      .compresses_itself = true,
      .open = [](Input input, const FormatOptions&) -> absl::StatusOr<std::unique_ptr<FileReader>> {
        auto reader = std::make_unique<ArrowReader>(std::move(input));
        WEIR_RETURN_IF_ERROR(reader->Open());
        return reader;
      },
      .new_writer = NewArrowWriter};
}

}  // namespace weir
