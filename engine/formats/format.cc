#include "engine/formats/format.h"

#include <algorithm>
#include <list>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "arrow/io/interfaces.h"
#include "arrow/type.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/built_in.h"
#include "engine/formats/conform.h"
#include "engine/formats/options.h"
#include "engine/formats/streams.h"

namespace weir {
namespace {

[[maybe_unused]] const bool kHasS3 = RegisterS3();

// The latest comes first.
std::list<Format>& Formats() {
  static absl::NoDestructor<std::list<Format>> formats(std::list<Format>{
      CsvFormat("csv", {".csv"}, ','), CsvFormat("tsv", {".tsv", ".tab"}, '\t'),
      JsonFormat("jsonl", {".jsonl", ".ndjson"}, false), JsonFormat("json", {".json"}, true),
      LinesFormat(), ParquetFormat(), ArrowFormat()});
  return *formats;
}

std::string MainName(const std::string& option) {
  static constexpr std::pair<std::string_view, std::string_view> kAliases[] = {
      {"sep", "delim"},
      {"delimiter", "delim"},
      {"separator", "delim"},
      {"null", "nullstr"},
      {"column_names", "names"},
      {"date_format", "dateformat"},
      {"timestamp_format", "timestampformat"},
      {"maximum_line_size", "max_line_size"},
      {"maximum_object_size", "max_line_size"},
      {"codec", "compression"}};
  for (const auto& [alias, name] : kAliases) {
    if (alias == option) return std::string(name);
  }
  return option;
}

absl::StatusOr<FormatOptions> CheckOptions(const FormatOptions& options,
                                           std::vector<std::string> known, std::string_view use) {
  FormatOptions checked;
  for (const auto& [name, value] : options) {
    if (!std::ranges::contains(known, MainName(name))) {
      std::ranges::sort(known);
      return absl::InvalidArgumentError(
          absl::StrCat(use, " has no option ", name, "; it has ", absl::StrJoin(known, ", ")));
    }
    if (!checked.emplace(MainName(name), value).second) {
      return absl::InvalidArgumentError(
          absl::StrCat("the option ", MainName(name), " is given twice"));
    }
  }
  return checked;
}

// Ends the compressed stream after the format's last byte.
class ClosingWriter final : public TableWriter {
 public:
  ClosingWriter(std::unique_ptr<TableWriter> writer, std::shared_ptr<arrow::io::OutputStream> out)
      : writer_(std::move(writer)), out_(std::move(out)) {}

  absl::Status Write(const arrow::RecordBatch& batch) override { return writer_->Write(batch); }
  absl::Status Finish() override {
    WEIR_RETURN_IF_ERROR(writer_->Finish());
    return FromArrow(out_->Close());
  }

 private:
  const std::unique_ptr<TableWriter> writer_;
  const std::shared_ptr<arrow::io::OutputStream> out_;
};

}  // namespace

bool RegisterFormat(Format format) {
  Formats().remove_if([&](const Format& old) { return old.name == format.name; });
  Formats().push_front(std::move(format));
  return true;
}

std::vector<std::string> FormatNames() {
  std::vector<std::string> names;
  for (const Format& format : Formats()) names.push_back(format.name);
  return names;
}

absl::StatusOr<const Format*> FindFormat(std::string_view name) {
  const std::string lower = absl::AsciiStrToLower(name);
  const auto named = std::ranges::find(Formats(), lower, &Format::name);
  if (named != Formats().end()) return &*named;
  for (const Format& format : Formats()) {
    if (std::ranges::contains(format.extensions, "." + lower)) return &format;
  }
  return absl::InvalidArgumentError(absl::StrCat("there is no format ", name, "; there are ",
                                                 absl::StrJoin(FormatNames(), ", ")));
}

absl::StatusOr<const Format*> FormatOfPath(std::string_view path) {
  std::string name = absl::AsciiStrToLower(path);
  if (CompressionOfPath(name) != kNoCompression) name.erase(name.rfind('.'));
  std::vector<std::string> known;
  for (const Format& format : Formats()) {
    for (const std::string& extension : format.extensions) {
      if (name.ends_with(extension)) return &format;
      known.push_back(extension);
    }
  }
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot tell the format of ", path, " from its extension; use one of ",
      absl::StrJoin(known, " "), ", or name the format, as in read_csv(...) or (FORMAT csv)"));
}

std::vector<std::string> ReadOptionNames(const Format& format) {
  std::vector<std::string> known = format.read_options;
  known.insert(known.end(), {"filename", "hive_partitioning", "union_by_name"});
  if (!format.compresses_itself) known.emplace_back("compression");
  if (format.open_text) {
    known.insert(known.end(), {"encoding", "ignore_errors", "max_line_size", "rejects",
                               "sample_size", "split_size"});
  }
  return known;
}

absl::StatusOr<FormatOptions> CheckReadOptions(const Format& format, const FormatOptions& options) {
  if (!format.open && !format.open_text) {
    return absl::UnimplementedError(absl::StrCat("the format ", format.name, " cannot be read"));
  }
  return CheckOptions(options, ReadOptionNames(format), "reading " + format.name);
}

absl::StatusOr<FormatOptions> CheckWriteOptions(const Format& format,
                                                const FormatOptions& options) {
  if (!format.new_writer) {
    return absl::UnimplementedError(absl::StrCat("the format ", format.name, " cannot be written"));
  }
  std::vector<std::string> known = format.write_options;
  known.emplace_back("compression");
  return CheckOptions(options, std::move(known), "writing " + format.name);
}

absl::StatusOr<std::unique_ptr<TableWriter>> NewTableWriter(
    std::string_view format, SchemaRef schema, const FormatOptions& options,
    std::shared_ptr<arrow::io::OutputStream> out) {
  WEIR_ASSIGN_OR_RETURN(const Format* found, FindFormat(format));
  WEIR_ASSIGN_OR_RETURN(FormatOptions checked, CheckWriteOptions(*found, options));
  auto pass_on = [out = std::move(out)](std::string_view bytes) {
    return FromArrow(out->Write(bytes));
  };
  return NewTableWriter(*found,
                        {std::move(schema), std::move(checked), StreamTo(std::move(pass_on))});
}

absl::StatusOr<std::unique_ptr<TableWriter>> NewTableWriter(const Format& format,
                                                            WriterSetup setup) {
  if (setup.schema->num_fields() == 0) {
    return absl::InvalidArgumentError("a file needs at least one column that is not a partition's");
  }
  setup.schema = WithUniqueNames(*setup.schema);
  if (!format.compresses_itself) {
    WEIR_ASSIGN_OR_RETURN(setup.out, Compress(std::move(setup.out), setup.options));
  }
  WEIR_ASSIGN_OR_RETURN(std::unique_ptr<TableWriter> writer, format.new_writer(setup));
  return std::make_unique<ClosingWriter>(std::move(writer), std::move(setup.out));
}

std::optional<std::string> OptionReader::Text(const std::string& name) const {
  const auto found = options_.find(name);
  return found == options_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> OptionReader::List(const std::string& name) const {
  if (!options_.contains(name)) return {};
  return absl::StrSplit(options_.at(name), '\n');
}

std::optional<bool> OptionReader::Switch(const std::string& name) {
  if (!options_.contains(name)) return std::nullopt;
  if (bool value = false; absl::SimpleAtob(options_.at(name), &value)) return value;
  return Refuse(name, "true or false");
}

std::optional<int64_t> OptionReader::Number(const std::string& name, int64_t least, int64_t most) {
  if (!options_.contains(name)) return std::nullopt;
  int64_t value = 0;
  if (absl::SimpleAtoi(options_.at(name), &value) && value >= least && value <= most) return value;
  return Refuse(name, absl::StrCat("a whole number from ", least, " to ", most));
}

std::optional<char> OptionReader::Character(const std::string& name) {
  if (!options_.contains(name)) return std::nullopt;
  const std::string& text = options_.at(name);
  if (text == "\\t") return '\t';
  if (text.size() <= 1 && absl::ascii_isascii(text[0]) && text != "\n" && text != "\r")
    return text[0];
  return Refuse(name, "one ASCII character that does not end a line");
}

std::optional<std::string> OptionReader::Choice(const std::string& name,
                                                const std::vector<std::string>& choices) {
  if (!options_.contains(name)) return std::nullopt;
  std::string value = absl::AsciiStrToLower(options_.at(name));
  if (std::ranges::contains(choices, value)) return value;
  return Refuse(name, "one of " + absl::StrJoin(choices, ", "));
}

std::nullopt_t OptionReader::Refuse(const std::string& name, std::string_view expected) {
  status_.Update(absl::InvalidArgumentError(
      absl::StrCat("the option ", name, " is '", options_.at(name), "', and must be ", expected)));
  return std::nullopt;
}

}  // namespace weir
