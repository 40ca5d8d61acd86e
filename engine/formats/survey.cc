#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/util/utf8.h"
#include "engine/dataset/context.h"
#include "engine/driver/driver.h"
#include "engine/driver/interrupt.h"
#include "engine/executor/parameters.h"
#include "engine/formats/catalog.h"
#include "engine/formats/options.h"
#include "engine/formats/table_output.h"
#include "engine/formats/value_text.h"
#include "engine/shuffle/cancellation.h"
#include "serde/status.h"

// The jobs that read text files whole: to infer their types, and to list their bad records.
namespace weir {
namespace {

struct Errand {
  uint32_t file_index = 0;
  InputFile file;
  TextSpan span;
  int64_t first_line = 0;
};

struct SurveyPlan {
  FileRecipe recipe;
  int64_t span_bytes = 0;
  std::vector<Errand> errands;  // One for each partition.
  std::string output;           // If set, the job writes the bad records to it.
};

// The sink does the work, and needs a source only for its partitions.
class NoRows final : public Operator {
 public:
  using Operator::Operator;

 private:
  absl::Status Run(uint32_t /*partition*/, BatchSink /*emit*/) override { return absl::OkStatus(); }
};

SchemaRef RejectsSchema() {
  return arrow::schema({arrow::field("file", arrow::utf8()), arrow::field("line", arrow::int64()),
                        arrow::field("error", arrow::utf8()),
                        arrow::field("record", arrow::utf8())});
}

class RejectsWriter {
 public:
  RejectsWriter(std::string_view output, AttemptId attempt) : parts_(output, attempt, kHeldBytes) {
    for (const auto& field : schema_->fields()) columns_.emplace_back(field, spelling_);
  }

  absl::Status Add(const std::string& path, const BadRecord& bad) {
    columns_[0].Append(Printable(path));
    columns_[1].Append(absl::StrCat(bad.line));
    columns_[2].Append(Printable(bad.reason));
    columns_[3].Append(Printable(bad.text));
    held_ += path.size() + bad.reason.size() + bad.text.size();
    return held_ < kHeldBytes ? absl::OkStatus() : Flush();
  }

  absl::StatusOr<std::string> Finish() {
    WEIR_RETURN_IF_ERROR(Flush());
    return parts_.Finish();
  }

 private:
  static constexpr size_t kHeldBytes = size_t{1} << 20;

  static std::string Printable(std::string_view bytes) {
    std::string text;
    if (arrow::util::ValidateUTF8(bytes)) return text += bytes;
    AppendBinary(bytes, text);
    return text;
  }

  absl::Status Flush() {
    arrow::ArrayDataVector arrays;
    for (ColumnBuilder& column : columns_) arrays.push_back(column.View());
    WEIR_RETURN_IF_ERROR(
        parts_.Write(*arrow::RecordBatch::Make(schema_, columns_[0].size(), std::move(arrays))));
    for (ColumnBuilder& column : columns_) column.Truncate(0);
    held_ = 0;
    return absl::OkStatus();
  }

  const SchemaRef schema_ = RejectsSchema();
  const Spelling spelling_;
  std::vector<ColumnBuilder> columns_;
  size_t held_ = 0;
  PartsWriter parts_;
};

class SurveySink final : public Operator {
 public:
  explicit SurveySink(OperatorSetup& setup)
      : Operator(setup), plan_(DecodeOrThrow<SurveyPlan>(spec_.parameters)) {
    if (!plan_.output.empty()) rejects_.emplace(plan_.output, task_.attempt);
  }

 private:
  absl::Status Run(uint32_t partition, BatchSink /*emit*/) override {
    const Errand& errand = plan_.errands[partition];
    if (reader_ == nullptr || input_.input.name != errand.file.path) {
      WEIR_ASSIGN_OR_RETURN(input_, OpenInput::Open(errand.file));
      WEIR_ASSIGN_OR_RETURN(reader_, plan_.recipe.OpenText(input_.input));
    }
    Examination examination = {
        .span = errand.span,
        .span_bytes = plan_.span_bytes,
        .first_line = errand.first_line,
        .check_cancelled = [this] { return workspace_.cancellation->Check(); }};
    if (rejects_.has_value()) {
      examination.reject = [&](const BadRecord& bad) {
        return rejects_->Add(errand.file.path, bad);
      };
    }
    WEIR_ASSIGN_OR_RETURN(findings_.emplace_back(), reader_->Examine(examination));
    stats().bytes_read += std::exchange(*input_.bytes_read, 0);
    return input_.file->CheckUnchanged();
  }

  absl::Status Commit() override {
    if (rejects_.has_value()) {
      WEIR_ASSIGN_OR_RETURN(task_.outcome.result, rejects_->Finish());
    } else {
      task_.outcome.result = serde::EncodeValue(findings_);
    }
    return absl::OkStatus();
  }

  const SurveyPlan plan_;
  OpenInput input_;
  std::unique_ptr<TextReader> reader_;
  std::vector<Findings> findings_;
  std::optional<RejectsWriter> rejects_;
};

absl::StatusOr<std::vector<std::string>> RunErrands(Context& context, const std::string& label,
                                                    const SurveyPlan& plan) {
  std::vector<std::string> results;
  if (plan.errands.empty()) return results;
  SourceLayout layout;
  for (const Errand& errand : plan.errands) {
    layout.weights.push_back(
        std::max<int64_t>(std::min(errand.span.end, errand.file.size) - errand.span.begin, 1));
  }
  Node source = {.op = {.factory = kFactoryId<MakeOperator<NoRows>>, .label = "Files"},
                 .lay_out = [layout](uint32_t) { return layout; }};
  Node sink = {.op = {.factory = kFactoryId<MakeOperator<SurveySink>>,
                      .label = label,
                      .parameters = serde::EncodeValue(plan)}};
  sink.inputs.push_back({.node = Seal(std::move(source))});
  WEIR_RETURN_IF_ERROR(context.Run({{.sink = {.node = Seal(std::move(sink))},
                                     .deliver = [&](Context&, std::vector<std::string> all) {
                                       results = std::move(all);
                                       return absl::OkStatus();
                                     }}}));
  return results;
}

// Replaces the findings of the files that the errands are in.
absl::Status Examine(Context& context, const SurveyPlan& plan,
                     std::vector<std::vector<Findings>>& by_file) {
  WEIR_ASSIGN_OR_RETURN(const std::vector<std::string> results,
                        RunErrands(context, "Survey", plan));
  for (const Errand& errand : plan.errands) by_file[errand.file_index].clear();
  auto errand = plan.errands.begin();
  for (const std::string& result : results) {
    std::vector<Findings> all;
    WEIR_RETURN_IF_ERROR(serde::DecodeValue(result, all));
    for (Findings& findings : all) by_file[errand++->file_index].push_back(std::move(findings));
  }
  return absl::OkStatus();
}

// It could be another input of the query, which this source knows nothing of.
absl::Status CheckIsNoOtherTable(const std::string& path) {
  const absl::StatusOr<std::vector<InputFile>> files = ListInput(path);
  if (!files.ok() || files->empty() || files->front().size == 0) return absl::OkStatus();
  const auto old =
      TableSource::Open({.patterns = {path}, .options = {{"hive_partitioning", "false"}}});
  if (old.ok()) {
    const std::vector<std::string> names = (*old)->schema()->field_names();
    const bool is_empty_json =
        names == std::vector<std::string>{"json"} && (*old)->estimated_rows() == 0;
    if (is_empty_json || names == RejectsSchema()->field_names()) return absl::OkStatus();
  }
  return RefuseOutput(path, "it exists, and is no list of rejects; choose another path");
}

absl::Status WriteRejects(const Catalog& catalog, Context& context, TableOutput& output) {
  SurveyPlan plan = {
      .recipe = catalog.recipe, .span_bytes = Piece::kToTheEnd, .output = output.parameters()};
  for (const Catalog::File& file : catalog.files) {
    if (std::ranges::none_of(file.spans, &TextSpan::bad_records)) continue;
    WEIR_ASSIGN_OR_RETURN(const OpenInput input, OpenInput::Open(file.file));
    WEIR_ASSIGN_OR_RETURN(const auto reader, catalog.recipe.OpenText(input.input));
    WEIR_ASSIGN_OR_RETURN(int64_t line, reader->LineAt(file.spans[0].begin));
    for (const TextSpan& span : file.spans) {
      if (span.bad_records > 0)
        plan.errands.push_back({.file = file.file, .span = span, .first_line = line});
      line += span.lines;
    }
  }
  WEIR_ASSIGN_OR_RETURN(const std::vector<std::string> results,
                        RunErrands(context, "Rejects", plan));
  return output.Commit(results).status();
}

}  // namespace

absl::Status SurveyTextFiles(Catalog& catalog, Context& context) {
  const ActionScope action;
  std::unique_ptr<TableOutput> rejects;
  if (const std::optional<std::string> path =
          OptionReader(catalog.recipe.options).Text("rejects")) {
    WEIR_ASSIGN_OR_RETURN(rejects,
                          TableOutput::Stage({.path = *path}, RejectsSchema(), catalog.patterns));
    WEIR_RETURN_IF_ERROR(CheckIsNoOtherTable(*path));
    catalog.rejects_reservation = ReserveForRejects(*path);
  }
  SurveyPlan plan = {
      .recipe = catalog.recipe,
      .span_bytes = SpanBytes(catalog, internal::DriverOf(context).SourcePartitions())};
  for (uint32_t index = 0; index < catalog.files.size(); ++index) {
    const Catalog::File& file = catalog.files[index];
    for (const TextSpan& span : SpansOf(file, plan.span_bytes))
      plan.errands.push_back({index, file.file, span});
  }
  std::vector<std::vector<Findings>> by_file(catalog.files.size());
  WEIR_RETURN_IF_ERROR(Examine(context, plan, by_file));

  // A file in which a guessed boundary was wrong is read again, by one task from its start.
  plan.errands.clear();
  for (uint32_t index = 0; index < catalog.files.size(); ++index) {
    const auto trouble = std::ranges::find_if(by_file[index], [](const Findings& findings) {
      return findings.ends_inside_record || !findings.first_bad.empty();
    });
    if (trouble != by_file[index].end() && trouble->ends_inside_record)
      plan.errands.push_back({index, catalog.files[index].file, {}});
  }
  WEIR_RETURN_IF_ERROR(Examine(context, plan, by_file));

  Findings all;
  for (size_t index = 0; index < catalog.files.size(); ++index) {
    Catalog::File& file = catalog.files[index];
    file.spans.clear();
    for (const Findings& findings : by_file[index]) {
      WEIR_RETURN_IF_ERROR(AddFindings(findings, file.file, all));
      file.spans.append_range(findings.spans);
    }
    if (file.spans.empty()) file.spans.push_back({.end = 0});
  }
  ConcludeText(catalog, all, false);
  catalog.is_guess = false;
  return rejects == nullptr ? absl::OkStatus() : WriteRejects(catalog, context, *rejects);
}

}  // namespace weir
