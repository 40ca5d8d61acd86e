#include <fcntl.h>

#include <cerrno>
#include <numeric>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/array/data.h"
#include "arrow/io/file.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/conform.h"
#include "engine/formats/options.h"
#include "engine/formats/streams.h"
#include "engine/formats/text_reader.h"
#include "engine/formats/value_text.h"
#include "engine/ledger/json.h"
#include "engine/ledger/readers.h"

namespace weir::ledger {
namespace {

std::vector<int> AllColumns(const arrow::Schema& schema) {
  std::vector<int> columns(schema.num_fields());
  std::ranges::iota(columns, 0);
  return columns;
}

absl::StatusOr<arrow::ArrayDataVector> CanonicalColumns(const arrow::RecordBatch& batch,
                                                        const InputSpec& spec) {
  const bool may_truncate =
      OptionReader(spec.options).Switch("truncate_nanoseconds").value_or(false);
  arrow::ArrayDataVector columns;
  for (const auto& column : batch.column_data()) {
    auto conformed = Conform(column, CanonicalType(column->type), may_truncate);
    if (!conformed.ok()) {
      return Annotate(conformed.status(),
                      absl::StrCat(spec.path, ", column ", batch.column_name(columns.size())));
    }
    columns.push_back(*std::move(conformed));
  }
  return columns;
}

absl::Status ToLines(const arrow::RecordBatch& batch, const InputSpec& spec,
                     TextConsumer take_line) {
  WEIR_ASSIGN_OR_RETURN(const arrow::ArrayDataVector columns, CanonicalColumns(batch, spec));
  std::vector<std::string> leads;
  for (const std::string& name : UniqueNames(batch.schema()->field_names())) {
    std::string& lead = leads.emplace_back(leads.empty() ? "" : ",");
    if (!spec.serves_objects) continue;
    AppendJsonString(name, lead);
    lead += ':';
  }
  const bool has_only_text = spec.is_csv() && !spec.options.contains("nullstr") &&
                             OptionReader(spec.options).Switch("all_varchar") == true;
  std::string line;
  for (int64_t row = 0; row < batch.num_rows(); ++row) {
    line = spec.serves_objects ? "{" : "[";
    for (size_t i = 0; i < columns.size(); ++i) {
      AppendJson(*columns[i], row, line += leads[i]);
      if (has_only_text && line.ends_with("null")) line.replace(line.size() - 4, 4, "\"\"");
    }
    line += spec.serves_objects ? '}' : ']';
    if (!IsUtf8(line))
      line = kUnreadable + std::string("the input's row has text that is not UTF-8");
    WEIR_RETURN_IF_ERROR(take_line(line));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<TextReader>> OpenText(const Format& format, const Input& input,
                                                     const InputSpec& spec) {
  return format.open_text({input, spec.options, arrow::schema(arrow::FieldVector())});
}

// The reader's own cure, a file of rejects, needs a job of the engine's.
absl::Status BadRecordError(std::string_view message) {
  return absl::InvalidArgumentError(absl::StrCat(
      message.substr(0, message.rfind("; to set bad records aside")),
      ". Mend the file, or give an option in the metadata's reader_options, where name => 'value' "
      "is {\"name\": \"value\"}"));
}

absl::StatusOr<Survey> SurveyText(TextReader& reader) {
  Survey survey = {.can_resume = reader.can_split()};
  Evidence record;
  for (int64_t offset = 0;;) {
    WEIR_ASSIGN_OR_RETURN(
        const Findings findings,
        reader.Examine({.span = {.begin = offset},
                        .limit = survey.can_resume ? kPieceBytes : Piece::kToTheEnd}));
    if (!findings.first_bad.empty()) return BadRecordError(findings.first_bad);
    if (offset == 0) survey.warning = absl::StrJoin(findings.warnings, "; ");
    record.Merge(findings.record, findings.is_tabular);
    if (findings.spans.empty()) break;
    survey.AddPiece(findings.rows, offset, findings.spans.back().end);
    offset = findings.spans.back().end;
    if (findings.is_complete) break;
  }
  arrow::FieldVector fields;
  for (const Evidence& field : record.fields) {
    if (!field.is_padding || field.values > 0) fields.push_back(field.Conclude(false));
  }
  survey.schema = EncodeSchema(arrow::Schema(std::move(fields)));
  return survey;
}

// It reads every value, so that a job that has started cannot meet one that it cannot serve.
absl::StatusOr<Survey> SurveyTyped(FileReader& reader, const InputSpec& spec) {
  WEIR_ASSIGN_OR_RETURN(const FileFacts facts, reader.Describe());
  const std::vector<int> columns = AllColumns(*facts.schema);
  Survey survey = {.can_resume = static_cast<bool>(facts.cut)};
  for (const Piece& piece : facts.cut ? facts.cut(columns, {}) : std::vector<Piece>(1)) {
    int64_t rows = 0;
    WEIR_RETURN_IF_ERROR(reader.Read(piece, columns, [&](const arrow::RecordBatch& batch) {
      rows += batch.num_rows();
      return CanonicalColumns(batch, spec).status();
    }));
    survey.AddPiece(rows, piece.begin, piece.end);
  }
  return survey;
}

}  // namespace

absl::StatusOr<Input> AsInput(const File& file, std::string name) {
  const int copy = fcntl(file.descriptor(), F_DUPFD_CLOEXEC, 0);
  if (copy < 0) return FileError(errno, "open", name);
  WEIR_ASSIGN_OR_RETURN(auto bytes, FromArrow(arrow::io::ReadableFile::Open(copy)));
  return Input{std::move(name), std::move(bytes)};
}

absl::StatusOr<Survey> SurveyTable(const File& file, const InputSpec& spec) {
  WEIR_ASSIGN_OR_RETURN(const Format* format, FindFormat(spec.format));
  WEIR_ASSIGN_OR_RETURN(const Input input, AsInput(file, spec.path));
  if (format->open_text) {
    WEIR_ASSIGN_OR_RETURN(const auto reader, OpenText(*format, input, spec));
    return SurveyText(*reader);
  }
  WEIR_ASSIGN_OR_RETURN(const auto reader, format->open(input, spec.options));
  return SurveyTyped(*reader, spec);
}

absl::Status ReadTablePiece(const File& file, const InputSpec& spec, const std::string& schema,
                            const InputPiece& piece, TextConsumer take_line) {
  WEIR_ASSIGN_OR_RETURN(const Format* format, FindFormat(spec.format));
  WEIR_ASSIGN_OR_RETURN(const Input input, AsInput(file, spec.path));
  const auto take_batch = [&](const arrow::RecordBatch& batch) {
    return ToLines(batch, spec, take_line);
  };
  if (format->open_text) {
    WEIR_ASSIGN_OR_RETURN(const auto reader, OpenText(*format, input, spec));
    const SchemaRef table = DecodeSchema(schema);
    return reader->Read({{piece.begin, piece.end}, table, AllColumns(*table)}, take_batch);
  }
  WEIR_ASSIGN_OR_RETURN(const auto reader, format->open(input, spec.options));
  WEIR_ASSIGN_OR_RETURN(const FileFacts facts, reader->Describe());
  return reader->Read({piece.begin, piece.end}, AllColumns(*facts.schema), take_batch);
}

absl::StatusOr<bool> IsPlainText(const InputSpec& spec) {
  WEIR_ASSIGN_OR_RETURN(const std::string compression, CompressionOf(spec.path, spec.options));
  return compression == kNoCompression && !spec.options.contains("encoding");
}

absl::Status DecodeText(const File& file, const InputSpec& spec, TextConsumer take_chunk) {
  WEIR_ASSIGN_OR_RETURN(const Input input, AsInput(file, spec.path));
  WEIR_ASSIGN_OR_RETURN(auto stream, Decompress(input, spec.options));
  if (spec.options.contains("encoding")) {
    WEIR_ASSIGN_OR_RETURN(stream, Transcode(std::move(stream), spec.options.at("encoding")));
  }
  std::string chunk(kPieceBytes, '\0');
  while (true) {
    const absl::StatusOr<int64_t> size = FromArrow(stream->Read(kPieceBytes, chunk.data()));
    if (!size.ok() || *size == 0) return Annotate(size.status(), spec.path);
    WEIR_RETURN_IF_ERROR(take_chunk(std::string_view(chunk).substr(0, *size)));
  }
}

}  // namespace weir::ledger
