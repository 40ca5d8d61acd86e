#pragma once

// The tasks' side of a TableSource.

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/format.h"
#include "engine/formats/streams.h"
#include "engine/formats/text_reader.h"

namespace weir {

using InputOpener = std::function<absl::StatusOr<OpenInput>(const InputFile&)>;

// How to open any of a table's files.
struct FileRecipe {
  absl::StatusOr<std::unique_ptr<TextReader>> OpenText(const Input& input) const;

  std::string format;
  FormatOptions options;
  std::string declared;  // An encoded schema.
  bool lists_all_columns = false;
};

// A column whose value comes from a file's path.
struct Label {
  int column = 0;
  std::string value;
};

// The one value of a label, as `field`.
absl::StatusOr<std::shared_ptr<arrow::Scalar>> LabelValue(
    const Label& label, const std::shared_ptr<arrow::Field>& field);

struct ScanPlan {
  struct File {
    InputFile file;
    std::vector<Label> labels;
  };
  struct Part {
    uint32_t file = 0;
    TextSpan span;  // Of any format: its range is that of a Piece.
  };

  FileRecipe recipe;
  std::string stored;  // The encoded schema of the columns that the files hold, which come first.
  std::string wanted;  // That of `columns`.
  std::vector<int> columns;
  bool is_guess = false;
  std::vector<File> files;
  std::vector<Part> parts;
};

std::string EncodeScanPlan(const ScanPlan& plan);
// Throws at damaged bytes.
ScanPlan DecodeScanPlan(std::string_view bytes);

// Reads pieces, and keeps the last file open. Not thread-safe.
class PieceReader {
 public:
  explicit PieceReader(ScanPlan plan, InputOpener opener = OpenInput::Open);

  const SchemaRef& schema() const { return wanted_; }

  // Returns about how many bytes it read. If `is_thinned`, it yields only a sample.
  absl::StatusOr<int64_t> Read(uint32_t index, bool is_thinned, BatchConsumer consume);

 private:
  absl::Status Open(uint32_t file);
  absl::Status PassOn(const arrow::RecordBatch& batch, BatchConsumer consume);

  const ScanPlan plan_;
  const InputOpener opener_;
  const SchemaRef stored_;
  const SchemaRef wanted_;
  bool may_truncate_ = false;

  // Of the open file.
  std::optional<uint32_t> file_;
  OpenInput input_;
  std::unique_ptr<FileReader> reader_;
  std::unique_ptr<TextReader> text_reader_;
  std::vector<int> asked_;  // The reader's columns, in ascending order.
  struct Origin {
    int column = -1;  // The reader's, unless it is the constant.
    std::shared_ptr<arrow::Scalar> constant;
    std::shared_ptr<arrow::ArrayData> repeated;
  };
  std::vector<Origin> origins_;  // For each wanted column.
};

}  // namespace weir
