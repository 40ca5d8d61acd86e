#include "engine/sql/result_printer.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/array_binary.h"
#include "arrow/io/interfaces.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/format.h"
#include "engine/sql/syntax/unicode.h"
#include "engine/table/expression/evaluator.h"

namespace weir::sql {
namespace {

class FormatPrinter final : public ResultPrinter {
 public:
  FormatPrinter(std::string format, std::shared_ptr<arrow::io::OutputStream> out)
      : format_(std::move(format)), out_(std::move(out)) {}

  absl::StatusOr<int64_t> Begin(const SchemaRef& schema, int64_t rows, bool /*listing*/) override {
    WEIR_ASSIGN_OR_RETURN(writer_, NewTableWriter(format_, schema, {}, out_));
    return rows;
  }
  absl::Status Add(const arrow::RecordBatch& rows) override { return writer_->Write(rows); }
  absl::Status End() override { return writer_->Finish(); }

 private:
  const std::string format_;
  const std::shared_ptr<arrow::io::OutputStream> out_;
  std::unique_ptr<TableWriter> writer_;
};

class AlignedPrinter final : public ResultPrinter {
 public:
  AlignedPrinter(TableShape shape, std::shared_ptr<arrow::io::OutputStream> out)
      : shape_(shape), out_(std::move(out)) {}

  absl::StatusOr<int64_t> Begin(const SchemaRef& schema, int64_t rows, bool listing) override {
    rows_ = rows;
    listing_ = listing;
    columns_.clear();
    for (const auto& field : schema->fields()) {
      const arrow::Type::type id = field->type()->id();
      TextColumn& column = columns_.emplace_back();
      column.numeric = arrow::is_numeric(id) || arrow::is_decimal(id);
      column.Add(field->name());
      WEIR_ASSIGN_OR_RETURN(const ExpressionRef text,
                            Cast(ColumnRef(0, field->type()), arrow::utf8()));
      WEIR_ASSIGN_OR_RETURN(column.to_text, Evaluator::Make(text));
    }
    return shown_ = listing ? rows : std::min(rows, shape_.rows);
  }

  absl::Status Add(const arrow::RecordBatch& rows) override {
    for (size_t i = 0; i < columns_.size(); ++i) {
      WEIR_ASSIGN_OR_RETURN(const auto data,
                            columns_[i].to_text->Evaluate({rows.column_data(i)}, rows.num_rows()));
      const arrow::StringArray texts(data);
      for (int64_t row = 0; row < texts.length(); ++row) {
        columns_[i].Add(texts.IsNull(row) ? "NULL" : texts.GetView(row));
      }
    }
    return absl::OkStatus();
  }

  absl::Status End() override {
    const size_t all = columns_.size();
    if (!listing_ && shape_.width > 0) Fit();
    std::string text = Line(0);
    for (const TextColumn& column : columns_) {
      for (size_t i = 0; i < column.width; ++i) text += "─";
      text += &column == &columns_.back() ? "\n" : kGap;
    }
    for (int64_t row = 1; row <= shown_; ++row) text += Line(row);
    if (!listing_) {
      absl::StrAppend(&text, "(", rows_, rows_ == 1 ? " row" : " rows");
      if (shown_ < rows_) absl::StrAppend(&text, ", ", shown_, " shown");
      if (columns_.size() < all)
        absl::StrAppend(&text, "; ", all, " columns, ", columns_.size(), " shown");
      text += ")\n";
    }
    return FromArrow(out_->Write(text));
  }

 private:
  static constexpr std::string_view kGap = "  ";
  static constexpr size_t kNarrowest = 20;

  struct TextColumn {
    void Add(std::string_view value) {
      width = std::max(width, DisplayWidth(cells.emplace_back(Printable(value))));
    }

    std::unique_ptr<Evaluator> to_text;
    bool numeric = false;
    std::vector<std::string> cells;  // The first is its name.
    size_t width = 1;
  };

  // A number is never cut, since its start would pass for the whole.
  static size_t CappedWidth(const TextColumn& column, size_t cap) {
    return column.numeric ? column.width : std::min(column.width, cap);
  }

  size_t Width(size_t cap) const {
    size_t total = 0;
    for (const TextColumn& column : columns_) total += CappedWidth(column, cap) + kGap.size();
    return total - kGap.size();
  }

  // Leaves out the last columns if even narrow ones would not fit, and then cuts the widest.
  void Fit() {
    while (columns_.size() > 1 && Width(kNarrowest) > shape_.width) columns_.pop_back();
    size_t cap = std::max(shape_.width, kNarrowest);
    while (cap > kNarrowest && Width(cap) > shape_.width) --cap;
    for (TextColumn& column : columns_) column.width = CappedWidth(column, cap);
  }

  std::string Line(size_t row) const {
    std::string line;
    for (const TextColumn& column : columns_) {
      const std::string cell = Shorten(column.cells[row], column.width);
      const std::string padding(column.width - DisplayWidth(cell), ' ');
      absl::StrAppend(&line, column.numeric ? padding + cell : cell + padding, kGap);
    }
    return absl::StrCat(absl::StripTrailingAsciiWhitespace(line), "\n");
  }

  const TableShape shape_;
  const std::shared_ptr<arrow::io::OutputStream> out_;
  std::vector<TextColumn> columns_;
  int64_t rows_ = 0;
  int64_t shown_ = 0;
  bool listing_ = false;
};

}  // namespace

std::unique_ptr<ResultPrinter> NewFormatPrinter(std::string format,
                                                std::shared_ptr<arrow::io::OutputStream> out) {
  return std::make_unique<FormatPrinter>(std::move(format), std::move(out));
}

std::unique_ptr<ResultPrinter> NewAlignedPrinter(TableShape shape,
                                                 std::shared_ptr<arrow::io::OutputStream> out) {
  return std::make_unique<AlignedPrinter>(shape, std::move(out));
}

}  // namespace weir::sql
