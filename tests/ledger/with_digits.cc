// The `weir` command with a format of a user's: one column, and one digit for each row.

#include "arrow/array/builder_primitive.h"
#include "arrow/buffer.h"
#include "arrow/io/interfaces.h"
#include "arrow/record_batch.h"
#include "engine/cli/commands.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/format.h"
#include "engine/formats/value_text.h"

namespace {

class DigitsReader final : public weir::FileReader {
 public:
  explicit DigitsReader(weir::Input input) : input_(std::move(input)) {}

  absl::StatusOr<weir::FileFacts> Describe() override { return weir::FileFacts{.schema = schema_}; }

  absl::Status Read(const weir::Piece&, const std::vector<int>&,
                    weir::BatchConsumer consume) override {
    WEIR_ASSIGN_OR_RETURN(const int64_t size, weir::FromArrow(input_.bytes->GetSize()));
    WEIR_ASSIGN_OR_RETURN(const auto bytes, weir::FromArrow(input_.bytes->ReadAt(0, size)));
    arrow::Int8Builder digits;
    for (const char digit : std::string_view(*bytes)) {
      WEIR_RETURN_IF_ERROR(weir::FromArrow(digits.Append(digit - '0')));
    }
    WEIR_ASSIGN_OR_RETURN(const auto column, weir::FromArrow(digits.Finish()));
    return consume(*arrow::RecordBatch::Make(schema_, size, {column}));
  }

 private:
  const weir::Input input_;
  const weir::SchemaRef schema_ = arrow::schema({arrow::field("digit", arrow::int8())});
};

class DigitsWriter final : public weir::TableWriter {
 public:
  explicit DigitsWriter(const weir::WriterSetup& setup) : out_(setup.out) {}

  absl::Status Write(const arrow::RecordBatch& batch) override {
    std::string text;
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      weir::AppendText(*batch.column_data(0), row, text);
    }
    return weir::FromArrow(out_->Write(text));
  }
  absl::Status Finish() override { return absl::OkStatus(); }

 private:
  const std::shared_ptr<arrow::io::OutputStream> out_;
};

[[maybe_unused]] const bool kHasDigits = weir::RegisterFormat({
    .name = "digits",
    .extensions = {".digits"},
    .open =
        [](weir::Input input, const weir::FormatOptions&) {
          return std::make_unique<DigitsReader>(std::move(input));
        },
    .new_writer =
        [](const weir::WriterSetup& setup) { return std::make_unique<DigitsWriter>(setup); },
});

}  // namespace

int main(int argc, char** argv) { return weir::cli::Main(argc, argv); }
