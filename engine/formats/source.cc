#include "engine/formats/source.h"

#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <mutex>
#include <numeric>
#include <set>

#include "absl/base/no_destructor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "arrow/io/interfaces.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/catalog.h"
#include "engine/formats/conform.h"
#include "engine/formats/options.h"
#include "engine/formats/partition_folders.h"
#include "engine/formats/value_text.h"
#include "engine/plan/node.h"

namespace weir {
namespace {

constexpr int64_t kSampleBytes = int64_t{512} << 10;

// A query that is planned twice says it once.
void Warn(const std::string& warning) {
  static std::mutex mu;
  static absl::NoDestructor<std::set<std::string>> said;
  const std::scoped_lock lock(mu);
  if (said->insert(warning).second) std::fprintf(stderr, "warning: %s\n", warning.c_str());
}

// Without the readers' notes, and with text for what has had no value.
std::shared_ptr<arrow::Field> PlainField(const arrow::Field& field) {
  TypeRef type = field.type();
  arrow::FieldVector children;
  for (const auto& child : type->fields()) children.push_back(PlainField(*child));
  if (KindOf(field) == Kind::kText) type = arrow::utf8();
  if (KindOf(field) == Kind::kList) type = arrow::list(children[0]);
  if (KindOf(field) == Kind::kStruct) type = arrow::struct_(children);
  return arrow::field(field.name(), std::move(type));
}

// A label has a type only if that writes it back as it is spelt, so that no two folders merge.
Kinds KindOfLabel(const std::string& value) {
  const Spelling spelling;
  const Kinds kinds = Classify(value, kScalarKinds, spelling);
  for (const Kind kind :
       {Kind::kBoolean, Kind::kInteger, Kind::kDate, Kind::kTimestamp, Kind::kZonedTimestamp}) {
    if ((kinds & Bit(kind)) == 0) continue;
    ColumnBuilder column(arrow::field("", TypeOfKind(kind)), spelling);
    std::string text;
    if (column.Append(value)) AppendText(*column.View(), 0, text);
    return text == value ? Bit(kind) : 0;
  }
  return 0;
}

class FileTable final : public TableSource {
 public:
  static absl::StatusOr<std::shared_ptr<const FileTable>> Make(Catalog catalog) {
    auto table = std::make_shared<FileTable>();
    table->catalog_ = std::move(catalog);
    WEIR_RETURN_IF_ERROR(table->MakeSchema());
    return table;
  }

  const SchemaRef& schema() const override { return schema_; }
  int64_t estimated_rows() const override { return static_cast<int64_t>(catalog_.rows); }
  bool is_text() const override { return catalog_.format->open_text != nullptr; }
  bool is_guess() const override { return catalog_.is_guess; }
  bool may_lack_columns() const override { return catalog_.may_lack_columns; }
  const std::vector<std::string>& patterns() const override { return catalog_.patterns; }

  absl::StatusOr<std::shared_ptr<const TableSource>> Survey(Context& context) const override {
    Catalog surveyed = catalog_;
    if (surveyed.is_guess) WEIR_RETURN_IF_ERROR(SurveyTextFiles(surveyed, context));
    return Make(std::move(surveyed));
  }

  void WarnOfDoubts() const override {
    for (const std::string& warning : catalog_.warnings) Warn(warning);
    for (size_t column = 0; column < catalog_.doubts.size(); ++column) WarnOfColumn(column);
    if (catalog_.format->open_text && catalog_.rows == 0 && !catalog_.recipe.lists_all_columns) {
      Warn(absl::StrCat(Name(),
                        " has no rows to infer types from; declare them with the option columns"));
    }
  }

  absl::StatusOr<SourceLayout> LayOut(const std::vector<int>& columns,
                                      const std::vector<ScanHint>& hints,
                                      uint32_t partitions) const override {
    if (catalog_.is_guess && catalog_.recipe.options.contains("rejects")) {
      return WrongGuess("bad records are set aside by a survey");
    }
    for (const std::string& warning : catalog_.warnings) Warn(warning);
    for (const size_t column : columns) {
      if (column < catalog_.doubts.size()) WarnOfColumn(column);
    }
    SourceLayout layout;
    WEIR_ASSIGN_OR_RETURN(const ScanPlan plan, Plan(columns, hints, partitions, layout.weights));
    if (layout.weights.empty()) layout.weights = {0};
    layout.parameters = EncodeScanPlan(plan);
    return layout;
  }

  absl::StatusOr<ScanPlan> Plan(const std::vector<int>& columns, const std::vector<ScanHint>& hints,
                                uint32_t partitions, std::vector<int64_t>& weights) const {
    ScanPlan plan = {.recipe = catalog_.recipe,
                     .stored = EncodeSchema(*catalog_.stored),
                     .columns = columns,
                     .is_guess = catalog_.is_guess};
    arrow::FieldVector wanted;
    double row_bytes = 1;

    for (const size_t column : columns) {
      wanted.push_back(schema_->field(column));
      if (column < catalog_.column_bytes.size()) row_bytes += catalog_.column_bytes[column];
    }
    plan.wanted = EncodeSchema(arrow::Schema(std::move(wanted)));
    const int64_t span_bytes = SpanBytes(catalog_, partitions);
    for (size_t index = 0; index < catalog_.files.size(); ++index) {
      const Catalog::File& file = catalog_.files[index];
      WEIR_ASSIGN_OR_RETURN(const bool may_match, LabelsMayMatch(labels_[index], hints));
      if (!may_match) continue;
      const auto add = [&](const TextSpan& span, double bytes) {
        plan.parts.push_back({static_cast<uint32_t>(plan.files.size()), span});
        weights.push_back(static_cast<int64_t>(bytes) + 1);
      };
      if (catalog_.format->open_text) {
        for (const TextSpan& span : SpansOf(file, span_bytes)) {
          const int64_t end = span.end == Piece::kToTheEnd ? TextBytes(catalog_, file) : span.end;
          add(span, (end - span.begin) / catalog_.text_bytes * row_bytes);
        }
      } else {
        for (const Piece& piece : Cut(index, columns, hints))
          add({.begin = piece.begin, .end = piece.end}, piece.bytes);
      }
      plan.files.push_back({file.file, labels_[index]});
    }
    return plan;
  }

 private:
  std::string Name() const { return absl::StrJoin(catalog_.patterns, ", "); }

  void WarnOfColumn(size_t column) const {
    if (!catalog_.doubts[column].empty()) Warn(absl::StrCat(Name(), ": ", catalog_.doubts[column]));
  }

  std::vector<Piece> Cut(size_t index, const std::vector<int>& columns,
                         const std::vector<ScanHint>& hints) const {
    const Catalog::File& file = catalog_.files[index];
    if (!file.facts.cut) return {{.bytes = file.file.size}};
    const auto own_column = [&](int column) {
      const bool is_label = std::ranges::contains(labels_[index], column, &Label::column);
      return is_label ? -1 : FindColumn(*file.facts.schema, schema_->field(column)->name());
    };
    std::vector<int> own_columns;
    std::vector<ScanHint> own_hints;
    for (const int column : columns) {
      if (own_column(column) >= 0) own_columns.push_back(own_column(column));
    }
    for (const ScanHint& hint : hints) {
      if (own_column(hint.column) >= 0)
        own_hints.push_back({own_column(hint.column), hint.test, hint.value});
    }
    return file.facts.cut(own_columns, own_hints);
  }

  absl::StatusOr<bool> LabelsMayMatch(const std::vector<Label>& labels,
                                      const std::vector<ScanHint>& hints) const {
    for (const ScanHint& hint : hints) {
      const auto label = std::ranges::find(labels, hint.column, &Label::column);
      if (label == labels.end()) {
        if (hint.column >= catalog_.stored->num_fields()) return false;  // It is null.
        continue;
      }
      WEIR_ASSIGN_OR_RETURN(const auto value, LabelValue(*label, schema_->field(hint.column)));
      if (!MayPass(hint, value, value)) return false;
    }
    return true;
  }

  // Folders above the one where its paths start are not the user's choice, and so no columns.
  std::string_view OwnPath(std::string_view path) const {
    return absl::StripPrefix(path, catalog_.starting_folder);
  }

  absl::Status MakeSchema() {
    OptionReader options(catalog_.recipe.options);
    const bool has_partitions = options.Switch("hive_partitioning").value_or(true);
    const bool has_filename = options.Switch("filename").value_or(false);
    options.Switch("truncate_nanoseconds");
    WEIR_RETURN_IF_ERROR(options.status());

    Evidence paths;
    labels_.resize(catalog_.files.size());
    for (size_t index = 0; index < labels_.size(); ++index) {
      const std::string& path = catalog_.files[index].file.path;
      auto partitions = PartitionsOf(has_partitions ? OwnPath(path) : "");
      if (has_filename) partitions.emplace_back("filename", path);
      for (size_t hint = 0; const auto& [name, value] : partitions) {
        Evidence& evidence = paths.Field(name, true, hint);
        if (!value.has_value()) continue;
        evidence.Add(*value, KindOfLabel(*value));
        std::erase_if(labels_[index],
                      [&](const Label& outer) { return std::cmp_equal(outer.column, hint - 1); });
        labels_[index].push_back({static_cast<int>(hint - 1), *value});
      }
    }

    arrow::FieldVector fields;
    for (const auto& field : catalog_.stored->fields()) fields.push_back(PlainField(*field));
    std::vector<int> columns;
    for (const Evidence& evidence : paths.fields) {
      const int stored = FindColumn(*catalog_.stored, evidence.name);
      if (stored >= 0 && has_filename && evidence.name == "filename") {
        return absl::InvalidArgumentError(absl::StrCat(
            Name(), " has a column filename of its own; leave out the option filename"));
      }
      columns.push_back(stored >= 0 ? stored : std::ssize(fields));
      const int declared = FindColumn(*catalog_.declared, evidence.name);
      const auto field = declared >= 0 ? catalog_.declared->field(declared)
                                       : PlainField(*evidence.Conclude(false));
      if (stored < 0) fields.push_back(field);
      // Only the folders tell the type of a column that is empty in the files.
      if (stored >= 0 && catalog_.stored->field(stored)->type()->id() == arrow::Type::NA)
        fields[stored] = field;
    }
    for (std::vector<Label>& labels : labels_) {
      for (Label& label : labels) label.column = columns[label.column];
    }
    schema_ = arrow::schema(std::move(fields));
    for (const std::string& name : catalog_.declared->field_names()) {
      if (FindColumn(*schema_, name) >= 0) continue;
      return absl::InvalidArgumentError(absl::StrCat("a type is declared for ", name,
                                                     ", but the columns of ", Name(), " are ",
                                                     absl::StrJoin(schema_->field_names(), ", ")));
    }
    return absl::OkStatus();
  }

  Catalog catalog_;
  SchemaRef schema_;
  std::vector<std::vector<Label>> labels_;  // By file.
};

absl::StatusOr<const Format*> ChooseFormat(const std::string& name,
                                           const std::vector<InputFile>& files) {
  if (!name.empty()) return FindFormat(name);
  WEIR_ASSIGN_OR_RETURN(const Format* format, FormatOfPath(files[0].path));
  for (const InputFile& file : files) {
    WEIR_ASSIGN_OR_RETURN(const Format* other, FormatOfPath(file.path));
    if (other == format) continue;
    return absl::FailedPreconditionError(
        absl::StrCat(files[0].path, " is ", format->name, " and ", file.path, " is ", other->name,
                     "; choose one kind with a glob, such as *", format->extensions[0]));
  }
  return format;
}

bool IsRelative(std::string_view path) { return !path.starts_with('/') && !path.contains("://"); }

// With a slash at its end. Empty unless all of the request's paths are relative.
std::string StartingFolder(const ReadRequest& request) {
  if (!std::ranges::all_of(request.patterns, IsRelative)) return "";
  if (!request.site.folder.empty()) return std::filesystem::path(request.site.folder) / "";
  std::error_code ignored;
  return std::filesystem::current_path(ignored) / "";
}

absl::StatusOr<std::shared_ptr<const FileTable>> OpenFiles(ReadRequest request,
                                                           const std::vector<InputFile>& files,
                                                           const InputOpener& opener,
                                                           int64_t sample_bytes) {
  Catalog catalog;
  catalog.starting_folder = StartingFolder(request);
  for (const std::string& pattern : request.patterns) {
    catalog.patterns.push_back(request.site.Locate(pattern));
  }
  if (auto rejects = request.options.extract("rejects")) {
    if (request.site.may_write) request.options["rejects"] = request.site.Locate(rejects.mapped());
    if (!request.site.may_write) request.options["ignore_errors"] = "true";
  }
  WEIR_ASSIGN_OR_RETURN(catalog.format, ChooseFormat(request.format, files));
  WEIR_ASSIGN_OR_RETURN(FormatOptions options, CheckReadOptions(*catalog.format, request.options));
  arrow::FieldVector declared;
  for (const auto& [name, type] : request.column_types)
    declared.push_back(arrow::field(name, CanonicalType(type)));
  catalog.declared = WithUniqueNames(arrow::Schema(std::move(declared)));
  catalog.recipe = {catalog.format->name, std::move(options), EncodeSchema(*catalog.declared),
                    request.lists_all_columns && !request.column_types.empty()};
  for (const InputFile& file : files) catalog.files.push_back({.file = file});
  WEIR_RETURN_IF_ERROR(catalog.format->open_text ? SampleTextFiles(catalog, opener, sample_bytes)
                                                 : DescribeTypedFiles(catalog, opener));
  return FileTable::Make(std::move(catalog));
}

}  // namespace

std::string ReadSite::Locate(const std::string& path) const {
  if (folder.empty() || path.empty() || !IsRelative(path)) return path;
  return std::filesystem::path(folder) / path;
}

absl::StatusOr<std::shared_ptr<const TableSource>> TableSource::Open(ReadRequest request) {
  if (request.patterns.empty()) return absl::InvalidArgumentError("the list of files is empty");
  std::vector<InputFile> files;
  for (const std::string& pattern : request.patterns) {
    WEIR_ASSIGN_OR_RETURN(const std::vector<InputFile> listed,
                          ListInput(request.site.Locate(pattern)));
    if (listed.empty()) return absl::NotFoundError(absl::StrCat(pattern, " holds no file"));
    files.append_range(listed);
  }
  return OpenFiles(std::move(request), files, OpenInput::Open, kSampleBytes);
}

bool IsWrongGuess(const absl::Status& error) { return error.message().contains(kWrongGuess); }

absl::Status ReadTable(const Input& input, ReadRequest request, BatchConsumer consume) {
  if (request.options.contains("rejects") || request.options.contains("split_size")) {
    return absl::UnimplementedError("the options rejects and split_size need a job");
  }
  WEIR_ASSIGN_OR_RETURN(const int64_t size, FromArrow(input.bytes->GetSize()));
  const InputOpener opener = [&](const InputFile&) { return OpenInput{.input = input}; };
  request.patterns = {input.name};
  WEIR_ASSIGN_OR_RETURN(const auto table,
                        OpenFiles(std::move(request), {{.path = input.name, .size = size}}, opener,
                                  Piece::kToTheEnd));
  std::vector<int> columns(table->schema()->num_fields());
  std::ranges::iota(columns, 0);
  std::vector<int64_t> weights;
  WEIR_ASSIGN_OR_RETURN(ScanPlan plan, table->Plan(columns, {}, 1, weights));
  PieceReader reader(std::move(plan), opener);
  bool has_rows = false;
  for (size_t piece = 0; piece < weights.size(); ++piece) {
    WEIR_RETURN_IF_ERROR(reader
                             .Read(piece, false,
                                   [&](const arrow::RecordBatch& batch) {
                                     has_rows = true;
                                     return consume(batch);
                                   })
                             .status());
  }
  if (has_rows) return absl::OkStatus();
  WEIR_ASSIGN_OR_RETURN(const auto empty,
                        FromArrow(arrow::RecordBatch::MakeEmpty(table->schema())));
  return consume(*empty);
}

}  // namespace weir
