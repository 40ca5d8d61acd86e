#include "engine/formats/piece_reader.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/array/array_base.h"
#include "arrow/array/util.h"
#include "arrow/record_batch.h"
#include "arrow/scalar.h"
#include "arrow/type.h"
#include "engine/executor/parameters.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/conform.h"
#include "engine/formats/options.h"

namespace weir {

absl::StatusOr<std::unique_ptr<TextReader>> FileRecipe::OpenText(const Input& input) const {
  WEIR_ASSIGN_OR_RETURN(const Format* found, FindFormat(format));
  return found->open_text({input, options, DecodeSchema(declared), lists_all_columns});
}

absl::StatusOr<std::shared_ptr<arrow::Scalar>> LabelValue(
    const Label& label, const std::shared_ptr<arrow::Field>& field) {
  const Spelling spelling;
  ColumnBuilder column(field, spelling);
  if (field->type()->id() == arrow::Type::BINARY)
    return std::make_shared<arrow::BinaryScalar>(label.value);
  if (column.is_text()) return std::make_shared<arrow::StringScalar>(label.value);
  if (!column.Append(label.value)) {
    return absl::OutOfRangeError(absl::StrCat("the folder name's ", column.Refusal(label.value)));
  }
  return FromArrow(arrow::MakeArray(column.View())->GetScalar(0));
}

std::string EncodeScanPlan(const ScanPlan& plan) { return serde::EncodeValue(plan); }
ScanPlan DecodeScanPlan(std::string_view bytes) { return DecodeOrThrow<ScanPlan>(bytes); }

PieceReader::PieceReader(ScanPlan plan, InputOpener opener)
    : plan_(std::move(plan)),
      opener_(std::move(opener)),
      stored_(DecodeSchema(plan_.stored)),
      wanted_(DecodeSchema(plan_.wanted)),
      may_truncate_(
          OptionReader(plan_.recipe.options).Switch("truncate_nanoseconds").value_or(false)) {}

absl::Status PieceReader::Open(uint32_t file) {
  file_.reset();
  WEIR_ASSIGN_OR_RETURN(const Format* format, FindFormat(plan_.recipe.format));
  WEIR_ASSIGN_OR_RETURN(input_, opener_(plan_.files[file].file));
  SchemaRef own;
  if (format->open_text) {
    WEIR_ASSIGN_OR_RETURN(text_reader_, plan_.recipe.OpenText(input_.input));
  } else {
    WEIR_ASSIGN_OR_RETURN(reader_, format->open(input_.input, plan_.recipe.options));
    WEIR_ASSIGN_OR_RETURN(const FileFacts facts, reader_->Describe());
    own = WithUniqueNames(*facts.schema);
  }
  asked_.clear();
  origins_.assign(plan_.columns.size(), {});
  for (size_t i = 0; i < origins_.size(); ++i) {
    const int column = plan_.columns[i];
    const std::vector<Label>& labels = plan_.files[file].labels;
    Origin& origin = origins_[i];
    origin.constant = arrow::MakeNullScalar(wanted_->field(i)->type());
    if (const auto label = std::ranges::find(labels, column, &Label::column);
        label != labels.end()) {
      WEIR_ASSIGN_OR_RETURN(origin.constant, LabelValue(*label, wanted_->field(i)));
    } else if (column < stored_->num_fields()) {
      origin.column = own == nullptr ? column : FindColumn(*own, stored_->field(column)->name());
    }
    if (origin.column >= 0) asked_.push_back(origin.column);
  }
  std::ranges::sort(asked_);
  asked_.erase(std::ranges::unique(asked_).begin(), asked_.end());
  for (Origin& origin : origins_) {
    if (origin.column >= 0)
      origin.column = std::ranges::lower_bound(asked_, origin.column) - asked_.begin();
  }
  file_ = file;
  return absl::OkStatus();
}

absl::StatusOr<int64_t> PieceReader::Read(uint32_t index, bool is_thinned, BatchConsumer consume) {
  // Even a few rows cost a page of each column, so a sample comes from only so many pieces.
  constexpr size_t kSampledPieces = 32;
  constexpr int64_t kSampledRows = 1024;
  const size_t count = plan_.parts.size();
  if (index >= count) return 0;
  if (is_thinned && index * kSampledPieces % count >= kSampledPieces) return 0;
  const auto& [file, span] = plan_.parts[index];
  if (file_ != file) WEIR_RETURN_IF_ERROR(Open(file));
  const int64_t had_read = *input_.bytes_read;
  absl::Status status;
  if (text_reader_ != nullptr) {
    status =
        text_reader_->Read({span, stored_, asked_, plan_.is_guess, is_thinned},
                           [&](const arrow::RecordBatch& batch) { return PassOn(batch, consume); });
  } else {
    // Few pieces may be sorted, so that their first rows would be no even sample.
    const bool stops_early = is_thinned && count >= kSampledPieces / 2;
    int64_t rows = 0;
    bool stopped = false;
    status = reader_->Read({span.begin, span.end}, asked_, [&](const arrow::RecordBatch& batch) {
      if (is_thinned && !stops_early)
        return PassOn(*batch.Slice(0, (batch.num_rows() / 64) + 1), consume);
      WEIR_RETURN_IF_ERROR(PassOn(batch, consume));
      stopped = stops_early && (rows += batch.num_rows()) >= kSampledRows;
      return stopped ? absl::AbortedError("the sample is complete") : absl::OkStatus();
    });
    if (stopped) status = absl::OkStatus();
  }
  // A file that changes looks damaged, which would be the wrong cause to give.
  if (input_.file != nullptr) WEIR_RETURN_IF_ERROR(input_.file->CheckUnchanged());
  WEIR_RETURN_IF_ERROR(status);
  return *input_.bytes_read - had_read;
}

absl::Status PieceReader::PassOn(const arrow::RecordBatch& batch, BatchConsumer consume) {
  const int64_t rows = batch.num_rows();
  if (rows == 0) return absl::OkStatus();
  arrow::ArrayDataVector columns;
  for (Origin& origin : origins_) {
    const arrow::Field& field = *wanted_->field(columns.size());
    if (origin.column >= 0) {
      auto column = Conform(batch.column_data(origin.column), field.type(), may_truncate_);
      if (!column.ok())
        return Annotate(column.status(),
                        absl::StrCat(input_.input.name, ", column ", field.name()));
      columns.push_back(*std::move(column));
      continue;
    }
    if (origin.repeated == nullptr || origin.repeated->length < rows) {
      WEIR_ASSIGN_OR_RETURN(const auto array,
                            FromArrow(arrow::MakeArrayFromScalar(*origin.constant, rows)));
      origin.repeated = array->data();
    }
    columns.push_back(origin.repeated->Slice(0, rows));
  }
  return consume(*arrow::RecordBatch::Make(wanted_, rows, std::move(columns)));
}

}  // namespace weir
