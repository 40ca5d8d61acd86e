#include "engine/ledger/encoder.h"

#include <algorithm>
#include <deque>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "arrow/array/data.h"
#include "arrow/buffer.h"
#include "arrow/io/memory.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/column_builder.h"
#include "engine/formats/options.h"
#include "engine/formats/source.h"
#include "engine/formats/streams.h"
#include "engine/formats/text_reader.h"
#include "engine/ledger/json.h"
#include "engine/ledger/readers.h"

namespace weir::ledger {
namespace {

constexpr std::string_view kNoHeader = "[]";

absl::Status Misfit(int64_t id, std::string_view why) {
  return absl::InvalidArgumentError(
      absl::StrCat("the result for id ", id, " ", why, ". Nothing in this request was stored"));
}

std::shared_ptr<arrow::io::OutputStream> StreamInto(std::string& bytes) {
  return StreamTo([&bytes](std::string_view more) {
    bytes += more;
    return absl::OkStatus();
  });
}

SchemaRef TextSchema(const std::vector<std::string>& names) {
  arrow::FieldVector fields;
  for (const std::string& name : names) fields.push_back(arrow::field(name, arrow::utf8()));
  return arrow::schema(std::move(fields));
}

std::string NamesInJson(const std::vector<std::string>& names) {
  const auto quote = [](std::string* out, const std::string& name) { *out += Quote(name); };
  return absl::StrCat("[", absl::StrJoin(names, ",", quote), "]");
}

// Results as JSON, one on each line, with their ids and names where the job asks for those.
class LineMaker {
 public:
  explicit LineMaker(const OutputSpec& spec)
      : spec_(spec), id_key_(spec.id_key.empty() ? "" : Quote(spec.id_key)) {
    for (const std::string& name : spec.columns) keys_.push_back(Quote(name));
  }

  absl::Status Append(const Result& result, std::string& out) {
    const bool is_object = result.json.starts_with('{');
    if (id_key_.empty() && (is_object || !spec_.is_table)) {
      AppendOnOneLine(result.json, out);
      out += '\n';
      return absl::OkStatus();
    }
    WEIR_ASSIGN_OR_RETURN(Json row, parser_.Parse(result.json, 1));
    if (!is_object && !row.is_array()) row.items = {Json{.text = row.text}};
    const bool has_keys = is_object || spec_.is_table;
    out += has_keys ? '{' : '[';
    if (!id_key_.empty()) absl::StrAppend(&out, has_keys ? id_key_ + ":" : "", result.id, ",");
    for (size_t i = 0; const Json& item : row.items) {
      if (is_object) WEIR_RETURN_IF_ERROR(CheckKey(result.id, item.key));
      if (has_keys) absl::StrAppend(&out, is_object ? item.key : KeyOf(i++, row.is_array()), ":");
      AppendOnOneLine(item.text, out);
      out += ',';
    }
    if (out.ends_with(',')) out.pop_back();
    out += has_keys ? "}\n" : "]\n";
    return absl::OkStatus();
  }

 private:
  absl::Status CheckKey(int64_t id, std::string_view key) {
    if (parser_.Unquote(key).value_or("") != spec_.id_key) return absl::OkStatus();
    return Misfit(id, absl::StrCat("has the key ", key,
                                   ", which is the job's id_key; leave it out of the result"));
  }

  std::string KeyOf(size_t index, bool is_in_array) const {
    if (index < keys_.size()) return keys_[index];
    return is_in_array ? absl::StrCat("\"column", index, "\"") : "\"value\"";
  }

  const OutputSpec& spec_;
  const std::string id_key_;
  std::vector<std::string> keys_;
  JsonParser parser_;
};

// Now, while the worker can hear of it, and not when the job ends.
absl::Status CheckRows(const std::string& lines) {
  const Input input = {"the results", std::make_shared<arrow::io::BufferReader>(
                                          std::make_shared<arrow::Buffer>(lines))};
  absl::Status read =
      ReadTable(input, {.format = "jsonl"}, [](const auto&) { return absl::OkStatus(); });
  if (read.ok()) return read;
  return absl::InvalidArgumentError(absl::StrCat(
      read.message().substr(0, read.message().rfind("; to set bad records aside")),
      ". This job's results must be rows of a table. Nothing in this request was stored"));
}

absl::StatusOr<std::string> EncodeLines(const OutputSpec& spec, absl::Span<const Result> results) {
  LineMaker maker(spec);
  std::string lines;
  for (const Result& result : results) WEIR_RETURN_IF_ERROR(maker.Append(result, lines));
  if (spec.is_table) WEIR_RETURN_IF_ERROR(CheckRows(lines));
  if (!spec.can_append() || spec.options.at("compression") == kNoCompression) return lines;
  std::string bytes;
  WEIR_ASSIGN_OR_RETURN(const auto stream, Compress(StreamInto(bytes), spec.options));
  WEIR_RETURN_IF_ERROR(FromArrow(stream->Write(lines)));
  WEIR_RETURN_IF_ERROR(FromArrow(stream->Close()));
  return bytes;
}

class CsvEncoder {
 public:
  CsvEncoder(const OutputSpec& spec, bool starts_file) : spec_(spec), starts_file_(starts_file) {}

  absl::StatusOr<std::string> Encode(absl::Span<const Result> results, std::string& columns) {
    WEIR_RETURN_IF_ERROR(SettleNames(results, columns));
    for (size_t i = 0; i < names_.size(); ++i) positions_[names_[i]] = i;
    for (const Result& result : results) {
      WEIR_ASSIGN_OR_RETURN(const Cells row, CellsOf(result));
      if (row.size() != width_ || cells_.size() >= kHeldCells) WEIR_RETURN_IF_ERROR(Flush());
      width_ = row.size();
      cells_.append_range(row);
    }
    WEIR_RETURN_IF_ERROR(Flush());
    return std::move(bytes_);
  }

 private:
  using Cells = std::vector<std::string_view>;  // Each in JSON, or empty if it is missing.
  static constexpr size_t kHeldCells = 1 << 16;
  static constexpr size_t kMaxColumns = 10'000;

  absl::Status SettleNames(absl::Span<const Result> results, std::string& columns) {
    if (!columns.empty()) {
      WEIR_ASSIGN_OR_RETURN(const Json header, parser_.Parse(columns, 1));
      for (const Json& name : header.items) {
        WEIR_ASSIGN_OR_RETURN(names_.emplace_back(), parser_.Unquote(name.text));
      }
      return absl::OkStatus();
    }
    names_ = spec_.columns;
    for (const Result& result : spec_.columns.empty() ? results : results.first(0)) {
      if (!result.json.starts_with('{')) continue;
      WEIR_ASSIGN_OR_RETURN(const Json row, parser_.Parse(result.json, 1));
      for (const Json& member : row.items) {
        WEIR_ASSIGN_OR_RETURN(std::string name, parser_.Unquote(member.key));
        if (positions_.emplace(name, 0).second) names_.push_back(std::move(name));
      }
      if (names_.size() > kMaxColumns) return Misfit(result.id, "makes over 10,000 columns");
    }
    if (!names_.empty() && !spec_.id_key.empty()) {
      std::erase(names_, spec_.id_key);
      names_.insert(names_.begin(), spec_.id_key);
    }
    columns = NamesInJson(names_);
    return absl::OkStatus();
  }

  absl::StatusOr<Cells> CellsOf(const Result& result) {
    WEIR_ASSIGN_OR_RETURN(const Json row, parser_.Parse(result.json, 1));
    Cells cells;
    if (!spec_.id_key.empty()) cells.push_back(ids_.emplace_back(absl::StrCat(result.id)));
    if (row.is_object()) {
      WEIR_RETURN_IF_ERROR(PlaceMembers(result.id, row, cells));
    } else if (row.is_array()) {
      for (const Json& item : row.items) cells.push_back(item.text);
    } else {
      cells.push_back(row.text);
    }
    if (cells.empty()) return Misfit(result.id, "has no cell; for no output, send null");
    if (cells.size() > kMaxColumns) return Misfit(result.id, "has over 10,000 cells");
    if (!names_.empty() && cells.size() != names_.size()) {
      return Misfit(result.id, absl::StrCat("makes ", cells.size(), " cells, but the output has ",
                                            names_.size(), " columns: ", NamesInJson(names_)));
    }
    return cells;
  }

  absl::Status PlaceMembers(int64_t id, const Json& row, Cells& cells) {
    if (names_.empty() && !row.items.empty()) {
      return Misfit(id, "is an object, but the output has rows and no header; send arrays");
    }
    cells.resize(std::max(cells.size(), names_.size()));
    for (const Json& member : row.items) {
      WEIR_ASSIGN_OR_RETURN(const std::string name, parser_.Unquote(member.key));
      const auto position = positions_.find(name);
      if (position == positions_.end()) {
        return Misfit(id, absl::StrCat("has the key ", member.key,
                                       ", but the output's columns are ", NamesInJson(names_),
                                       "; start the job with every key in the metadata's columns, "
                                       "or write JSON Lines"));
      }
      if (!cells[position->second].empty()) {
        return Misfit(id, absl::StrCat("has the key ", member.key,
                                       " twice, or as well as the job's id_key; send it once"));
      }
      cells[position->second] = member.text;
    }
    return absl::OkStatus();
  }

  // The writer quotes text that looks like a number. It leaves bytes bare, so a column with only
  // numbers and booleans goes as bytes, and keeps their spelling. So does plain text from CSV.
  absl::StatusOr<ColumnBuilder> BuildColumn(size_t column) {
    const bool is_untyped = spec_.has_untyped_text && !spec_.options.contains("nullstr") &&
                            !spec_.options.contains("escape_formulas");
    const auto is_plain = [](char c) { return absl::ascii_isprint(c) && c != '\\' && c != '\''; };
    bool has_text = false;
    for (size_t at = column; at < cells_.size(); at += width_) {
      const std::string_view cell = cells_[at];
      has_text |= cell.starts_with('"') ? !is_untyped || !std::ranges::all_of(cell, is_plain)
                                        : cell.starts_with('[') || cell.starts_with('{');
    }
    ColumnBuilder builder(arrow::field("", arrow::utf8()), spelling_);
    for (size_t at = column; at < cells_.size(); at += width_) {
      const std::string_view cell = cells_[at];
      if (cell.empty() || cell == "null" || (is_untyped && width_ > 1 && cell == "\"\"")) {
        builder.AppendNull();
      } else if (cell.starts_with('"')) {
        WEIR_ASSIGN_OR_RETURN(const std::string text, parser_.Unquote(cell));
        builder.Append(text);
      } else {
        builder.Append(cell);
      }
    }
    fields_.push_back(arrow::field(names_.empty() ? absl::StrCat(column) : names_[column],
                                   has_text ? arrow::utf8() : arrow::binary()));
    return builder;
  }

  absl::Status Flush() {
    if (cells_.empty()) return absl::OkStatus();
    fields_.clear();
    std::deque<ColumnBuilder> builders;
    arrow::ArrayDataVector arrays;
    for (size_t column = 0; column < width_; ++column) {
      WEIR_ASSIGN_OR_RETURN(ColumnBuilder builder, BuildColumn(column));
      arrays.push_back(builders.emplace_back(std::move(builder)).View());
      arrays.back()->type = fields_.back()->type();
    }
    FormatOptions options = spec_.options;
    if (!std::exchange(starts_file_, false) || names_.empty()) options["header"] = "false";
    const SchemaRef schema = arrow::schema(fields_);
    WEIR_ASSIGN_OR_RETURN(const auto writer,
                          NewTableWriter(spec_.format, schema, options, StreamInto(bytes_)));
    WEIR_RETURN_IF_ERROR(
        writer->Write(*arrow::RecordBatch::Make(schema, cells_.size() / width_, arrays)));
    cells_.clear();
    return writer->Finish();
  }

  const OutputSpec& spec_;
  const Spelling spelling_;
  bool starts_file_;
  JsonParser parser_;
  std::vector<std::string> names_;
  absl::flat_hash_map<std::string, size_t> positions_;
  std::deque<std::string> ids_;
  size_t width_ = 0;
  Cells cells_;  // Of the rows that are not yet written.
  arrow::FieldVector fields_;
  std::string bytes_;
};

}  // namespace

absl::StatusOr<std::string> Encode(const OutputSpec& spec, absl::Span<const Result> results,
                                   bool starts_file, std::string& columns) {
  if (results.empty()) return "";
  return spec.is_csv() ? CsvEncoder(spec, starts_file).Encode(results, columns)
                       : EncodeLines(spec, results);
}

absl::StatusOr<std::string> ColumnsOf(const OutputSpec& spec, const File& file) {
  if (!spec.is_csv() || OptionReader(spec.options).Switch("header") == false) return "";
  WEIR_ASSIGN_OR_RETURN(const Format* format, FindFormat(spec.format));
  WEIR_ASSIGN_OR_RETURN(const Input input, AsInput(file, spec.path));
  FormatOptions options = {{"header", "true"},
                           {"auto_detect", "false"},
                           {"ignore_errors", "true"},
                           {"compression", spec.options.at("compression")}};
  if (spec.options.contains("delim")) options["delim"] = spec.options.at("delim");
  WEIR_ASSIGN_OR_RETURN(const auto reader,
                        format->open_text({input, options, arrow::schema(arrow::FieldVector())}));
  WEIR_ASSIGN_OR_RETURN(const Findings findings, reader->Examine({.limit = 4096}));
  std::vector<std::string> names;
  for (const Evidence& field : findings.record.fields) names.push_back(field.name);
  std::vector<std::string> wanted = spec.columns;
  if (!spec.id_key.empty()) {
    std::erase(wanted, spec.id_key);
    wanted.insert(wanted.begin(), spec.id_key);
  }
  const bool fits = spec.columns.empty()
                        ? wanted.empty() || (!names.empty() && names[0] == wanted[0])
                        : names == wanted;
  if (!fits) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the output ", spec.path, " has the header ", NamesInJson(names), ", where the job needs ",
        NamesInJson(wanted), "; set overwrite in the metadata, or name another file"));
  }
  return names.empty() ? std::string(kNoHeader) : NamesInJson(names);
}

absl::Status WriteAsTable(const OutputSpec& spec, const File& lines, File& out) {
  WEIR_ASSIGN_OR_RETURN(const Input input, AsInput(lines, "the results"));
  WEIR_ASSIGN_OR_RETURN(const int64_t size, lines.Size());
  std::unique_ptr<TableWriter> writer;
  const auto open_writer = [&](SchemaRef schema) {
    const auto stream = StreamTo([&](std::string_view bytes) { return out.Write(bytes); });
    WEIR_ASSIGN_OR_RETURN(writer,
                          NewTableWriter(spec.format, std::move(schema), spec.options, stream));
    return absl::OkStatus();
  };
  if (size == 0) {
    WEIR_RETURN_IF_ERROR(open_writer(
        TextSchema(spec.columns.empty() ? std::vector<std::string>{"value"} : spec.columns)));
  } else {
    WEIR_RETURN_IF_ERROR(ReadTable(input, {.format = "jsonl"}, [&](const arrow::RecordBatch& rows) {
      if (writer == nullptr) WEIR_RETURN_IF_ERROR(open_writer(rows.schema()));
      return writer->Write(rows);
    }));
  }
  return writer->Finish();
}

absl::Status CheckWriter(const OutputSpec& spec) {
  std::string ignored;
  WEIR_ASSIGN_OR_RETURN(const auto writer, NewTableWriter(spec.format, TextSchema({"value"}),
                                                          spec.options, StreamInto(ignored)));
  return writer->Finish();
}

}  // namespace weir::ledger
