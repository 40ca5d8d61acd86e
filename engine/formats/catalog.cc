#include "engine/formats/catalog.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/type.h"
#include "engine/formats/conform.h"
#include "engine/formats/options.h"
#include "serde/status.h"

namespace weir {
namespace {

absl::Status DescribeFile(const Catalog& catalog, const InputOpener& opener, Catalog::File& file) {
  WEIR_ASSIGN_OR_RETURN(const OpenInput input, opener(file.file));
  WEIR_ASSIGN_OR_RETURN(const auto reader,
                        catalog.format->open(input.input, catalog.recipe.options));
  WEIR_ASSIGN_OR_RETURN(file.facts, reader->Describe());
  file.facts.schema = WithUniqueNames(*file.facts.schema);
  return absl::OkStatus();
}

// Reading a footer is mostly waiting, in an object store above all.
absl::Status DescribeAll(Catalog& catalog, const InputOpener& opener) {
  constexpr size_t kMostThreads = 16;
  std::vector<absl::Status> results(catalog.files.size());
  std::atomic<size_t> next = 0;
  const auto work = [&] {
    for (size_t i = next++; i < results.size(); i = next++)
      results[i] = DescribeFile(catalog, opener, catalog.files[i]);
  };
  {
    std::vector<std::jthread> threads;
    while (threads.size() < std::min(kMostThreads, results.size() / 8)) threads.emplace_back(work);
    work();
  }
  const auto failed = std::ranges::find_if_not(results, &absl::Status::ok);
  return failed == results.end() ? absl::OkStatus() : *failed;
}

double DecodedBytes(const Evidence& evidence, const arrow::DataType& type, int64_t rows) {
  if (type.byte_width() > 0) return type.byte_width();
  double bytes = 4 + (static_cast<double>(evidence.bytes) / std::max<int64_t>(rows, 1));
  for (const auto* children : {&evidence.fields, &evidence.elements}) {
    for (const Evidence& child : *children) bytes += DecodedBytes(child, *arrow::utf8(), rows);
  }
  return bytes;
}

bool HasNullType(const arrow::DataType& type) {
  return type.id() == arrow::Type::NA || std::ranges::any_of(type.fields(), [](const auto& field) {
           return HasNullType(*field->type());
         });
}

}  // namespace

absl::Status DescribeTypedFiles(Catalog& catalog, const InputOpener& opener) {
  constexpr double kUsualRowBytes = 64;
  WEIR_RETURN_IF_ERROR(DescribeAll(catalog, opener));
  arrow::FieldVector fields;
  std::vector<const std::string*> first_paths;
  const arrow::Schema* last = nullptr;
  for (const Catalog::File& file : catalog.files) {
    catalog.rows += file.facts.rows >= 0 ? file.facts.rows : file.file.size / kUsualRowBytes;
    if (last != nullptr && last->Equals(*file.facts.schema)) continue;
    last = file.facts.schema.get();
    const arrow::Schema known(fields);
    for (const auto& field : last->fields()) {
      const int column = FindColumn(known, field->name());
      const int declared = FindColumn(*catalog.declared, field->name());
      const TypeRef type =
          declared >= 0 ? catalog.declared->field(declared)->type() : CanonicalType(field->type());
      if (column < 0) {
        fields.push_back(arrow::field(field->name(), type));
        first_paths.push_back(&file.file.path);
      } else if (const TypeRef merged = MergeTypes(fields[column]->type(), type)) {
        fields[column] = fields[column]->WithType(merged);
      } else {
        return absl::FailedPreconditionError(
            absl::StrCat("column ", field->name(), " is ", TypeName(*fields[column]->type()),
                         " in ", *first_paths[column], " and ", TypeName(*type), " in ",
                         file.file.path, "; declare its type with the option types"));
      }
    }
  }
  catalog.stored =
      catalog.recipe.lists_all_columns ? catalog.declared : arrow::schema(std::move(fields));
  return absl::OkStatus();
}

int64_t TextBytes(const Catalog& catalog, const Catalog::File& file) {
  constexpr int64_t kUsualRatio = 4;
  const bool is_compressed =
      CompressionOf(file.file.path, catalog.recipe.options).value_or("") != kNoCompression;
  return file.file.size * (is_compressed ? kUsualRatio : 1);
}

int64_t SpanBytes(const Catalog& catalog, uint32_t partitions) {
  constexpr int64_t kLeast = int64_t{256} << 10;
  constexpr int64_t kMost = int64_t{32} << 20;
  int64_t total = 0;
  for (const Catalog::File& file : catalog.files) total += file.file.size;
  return OptionReader(catalog.recipe.options)
      .Number("split_size", 1, Piece::kToTheEnd)
      .value_or(std::clamp((total / partitions) + 1, kLeast, kMost));
}

std::vector<TextSpan> SpansOf(const Catalog::File& file, int64_t span_bytes) {
  if (!file.spans.empty()) return file.spans;
  if (!file.can_split || file.file.size == 0) return {TextSpan()};
  std::vector<TextSpan> spans;
  for (const Split& split : SplitFiles({file.file}, span_bytes)) {
    spans.push_back({.begin = split.offset, .end = split.offset + split.length, .is_exact = false});
  }
  spans.back().end = Piece::kToTheEnd;
  return spans;
}

absl::Status AddFindings(const Findings& findings, const InputFile& file, Findings& all) {
  constexpr size_t kMostWarnings = 5;
  if (!findings.first_bad.empty()) return absl::OutOfRangeError(findings.first_bad);
  const bool is_tabular = all.is_tabular = findings.is_tabular;
  const size_t had = all.record.fields.size();
  all.record.Merge(findings.record, is_tabular);
  if (is_tabular && had > 0 && all.record.fields.size() > had &&
      all.record.fields.size() == had + findings.record.fields.size()) {
    return absl::OutOfRangeError(
        absl::StrCat(file.path, " shares no column with the files before it: its first is '",
                     findings.record.fields[0].name,
                     "'; check that every file has a header, or pass header => false"));
  }
  all.rows += findings.rows;
  all.spans.append_range(findings.spans);
  for (const std::string& warning : findings.warnings) {
    const auto is_same = [&](const std::string& other) { return other.ends_with(warning); };
    if (all.warnings.size() < kMostWarnings && std::ranges::none_of(all.warnings, is_same)) {
      all.warnings.push_back(absl::StrCat(file.path, ": ", warning));
    }
  }
  return absl::OkStatus();
}

void ConcludeText(Catalog& catalog, const Findings& all, bool is_sample) {
  const bool is_tabular = all.is_tabular;
  const arrow::Schema& declared = *catalog.declared;
  Evidence record = all.record;
  std::erase_if(record.fields, [](const Evidence& field) {
    return field.is_padding && field.values + field.null_words == 0;
  });
  size_t hint = 0;
  if (catalog.recipe.lists_all_columns) {
    Evidence listed;
    for (const auto& field : declared.fields())
      listed.fields.push_back(record.Field(field->name(), is_tabular, hint));
    record = std::move(listed);
  } else if (!is_tabular) {
    // Any record may have a key, so a declared one is a column whether it has been seen or not.
    for (const auto& field : declared.fields()) record.Field(field->name(), false, hint);
  }
  if (record.fields.empty()) record.fields.push_back({.name = is_tabular ? "column0" : "json"});

  arrow::FieldVector fields;
  catalog.column_bytes.clear();
  catalog.doubts.clear();
  catalog.may_lack_columns = is_sample && !is_tabular && !catalog.recipe.lists_all_columns;
  for (const Evidence& evidence : record.fields) {
    const int column =
        is_tabular ? FindColumn(declared, evidence.name) : declared.GetFieldIndex(evidence.name);
    fields.push_back(column >= 0 ? declared.field(column)->WithName(evidence.name)
                                 : evidence.Conclude(is_sample));
    const arrow::DataType& type = *fields.back()->type();
    catalog.column_bytes.push_back(DecodedBytes(evidence, type, all.rows));
    const bool may_surprise = type.id() == arrow::Type::STRING || type.id() == arrow::Type::DOUBLE;
    catalog.doubts.push_back(column < 0 && may_surprise ? evidence.Doubt() : "");
    catalog.may_lack_columns |= is_sample && HasNullType(type);
  }
  catalog.stored = arrow::schema(std::move(fields));
  catalog.warnings = all.warnings;

  double examined = 1;
  double total = 0;
  for (const TextSpan& span : all.spans) examined += span.end - span.begin;
  for (const Catalog::File& file : catalog.files) total += TextBytes(catalog, file);
  catalog.text_bytes = examined / std::max<int64_t>(all.rows, 1);
  catalog.rows = is_sample ? std::max<double>(total / catalog.text_bytes, all.rows) : all.rows;
}

absl::Status SampleTextFiles(Catalog& catalog, const InputOpener& opener, int64_t sample_bytes) {
  constexpr size_t kMostFiles = 16;
  OptionReader options(catalog.recipe.options);
  const bool forces_splits = options.Number("split_size", 1, Piece::kToTheEnd).has_value();
  const bool lists_rejects = options.Text("rejects").has_value();
  WEIR_RETURN_IF_ERROR(options.status());
  const size_t count = catalog.files.size();
  const size_t sampled = std::min(count, kMostFiles);
  Findings all;
  bool is_whole = sampled == count;
  for (Catalog::File& file : catalog.files) {
    file.can_split =
        TextBytes(catalog, file) == file.file.size && !options.Text("encoding").has_value();
  }
  for (size_t i = 0; i < sampled; ++i) {
    Catalog::File& file = catalog.files[sampled == count ? i : i * (count - 1) / (sampled - 1)];
    WEIR_ASSIGN_OR_RETURN(const OpenInput input, opener(file.file));
    WEIR_ASSIGN_OR_RETURN(const auto reader, catalog.recipe.OpenText(input.input));
    catalog.recipe.options.merge(reader->Settled());
    file.can_split = reader->can_split();
    WEIR_ASSIGN_OR_RETURN(const Findings findings,
                          reader->Examine({.limit = sample_bytes / static_cast<int64_t>(sampled)}));
    WEIR_RETURN_IF_ERROR(AddFindings(findings, file.file, all));
    is_whole &= findings.is_complete;
    if (findings.is_complete && !forces_splits) file.spans = {TextSpan()};
  }
  ConcludeText(catalog, all, !is_whole);
  catalog.is_guess = !is_whole || forces_splits || lists_rejects;
  catalog.may_lack_columns |= sampled < count && !catalog.recipe.lists_all_columns;
  return absl::OkStatus();
}

}  // namespace weir
