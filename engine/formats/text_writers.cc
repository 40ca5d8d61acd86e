#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/array/data.h"
#include "arrow/io/interfaces.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/built_in.h"
#include "engine/formats/cells.h"
#include "engine/formats/conform.h"
#include "engine/formats/options.h"
#include "engine/formats/streams.h"
#include "engine/formats/value_text.h"
#include "engine/io/file_system.h"

namespace weir {
namespace {

bool IsNull(const arrow::ArrayData& column, int64_t row) {
  return column.type->id() == arrow::Type::NA || column.IsNull(row);
}

// file := opening row (separator row)* closing. A fragment has neither opening nor closing.
class TextWriter : public TableWriter {
 public:
  explicit TextWriter(WriterSetup setup) : setup_(std::move(setup)) {}

  virtual absl::Status Open() = 0;

  absl::Status Write(const arrow::RecordBatch& batch) final {
    constexpr size_t kFlushBytes = size_t{64} << 10;
    const arrow::ArrayDataVector& columns = batch.column_data();
    for (int64_t row = 0; row < batch.num_rows(); ++row) {
      if (std::exchange(has_rows_, true)) {
        text_ += separator_;
      } else if (!setup_.is_fragment) {
        text_ += opening_;
      }
      WEIR_RETURN_IF_ERROR(AppendRow(columns, row));
      if (text_.size() >= kFlushBytes) WEIR_RETURN_IF_ERROR(Flush());
    }
    return Flush();
  }

  absl::Status Finish() final {
    if (!setup_.is_fragment) text_ = absl::StrCat(has_rows_ ? "" : opening_, closing_);
    return Flush();
  }

  // Members of gzip and frames of zstd may follow one another, so compressed fragments join too.
  absl::Status Join(absl::Span<const InputFile> fragments, WritableFile& file) {
    const auto write = [&](std::string_view text) {
      if (text.empty()) return absl::OkStatus();
      WEIR_ASSIGN_OR_RETURN(
          const auto out,
          Compress(StreamTo([&](std::string_view bytes) { return file.Write({bytes}); }),
                   setup_.options));
      WEIR_RETURN_IF_ERROR(FromArrow(out->Write(text)));
      return FromArrow(out->Close());
    };
    for (const InputFile& fragment : fragments) {
      WEIR_RETURN_IF_ERROR(write(&fragment == fragments.data() ? opening_ : separator_));
      WEIR_ASSIGN_OR_RETURN(const InputReader reader, InputReader::Open(fragment));
      WEIR_RETURN_IF_ERROR(file.WriteFrom(reader.source(), 0, fragment.size));
    }
    return write(closing_);
  }

 protected:
  virtual absl::Status AppendRow(const arrow::ArrayDataVector& columns, int64_t row) = 0;

  const WriterSetup setup_;
  std::string opening_;
  std::string separator_;
  std::string closing_;
  std::string text_;

 private:
  absl::Status Flush() {
    if (!text_.empty()) WEIR_RETURN_IF_ERROR(FromArrow(setup_.out->Write(text_)));
    text_.clear();
    return absl::OkStatus();
  }

  bool has_rows_ = false;
};

class CsvWriter final : public TextWriter {
 public:
  CsvWriter(const WriterSetup& setup, char delimiter) : TextWriter(setup), delimiter_(delimiter) {}

  absl::Status Open() override {
    OptionReader options(setup_.options);
    delimiter_ = options.Character("delim").value_or(delimiter_);
    null_text_ = options.Text("nullstr").value_or("");
    escapes_formulas_ = options.Switch("escape_formulas").value_or(false);
    const bool has_header = options.Switch("header").value_or(true);
    WEIR_RETURN_IF_ERROR(options.status());
    if (delimiter_ == 0 || delimiter_ == '"' ||
        null_text_.find_first_of({delimiter_, '"', '\n', '\r'}) != std::string::npos) {
      return absl::InvalidArgumentError(
          "the option delim must be a character other than the quote, and nullstr must hold "
          "neither");
    }
    for (const char c : {delimiter_, '"', '\n', '\r'}) is_special_[c] = true;
    // With no delimiter in the file, a reader might take another character for one.
    for (const char c : kUsualDelimiters) is_special_[c] |= setup_.schema->num_fields() == 1;
    values_may_hold_delimiter_ = !kUsualDelimiters.contains(delimiter_) || !null_text_.empty();
    spelling_.may_have_decimal_commas = true;
    if (!has_header) return absl::OkStatus();
    for (const std::string& name : setup_.schema->field_names()) {
      // A reader guesses the delimiter from this line.
      AppendCell(name,
                 name.find_first_of(kUsualDelimiters) != std::string::npos || SeemsNotText(name));
      text_ += delimiter_;
    }
    text_.back() = '\n';
    opening_ = std::exchange(text_, "");
    return absl::OkStatus();
  }

 private:
  absl::Status AppendRow(const arrow::ArrayDataVector& columns, int64_t row) override {
    for (const auto& column : columns) {
      const arrow::Type::type id = column->type->id();
      if (IsNull(*column, row)) {
        text_ += null_text_;
      } else if (id == arrow::Type::STRING) {
        AppendString(StringAt(*column, row));
      } else if (values_may_hold_delimiter_ || id == arrow::Type::BINARY || arrow::is_nested(id)) {
        scratch_.clear();
        AppendText(*column, row, scratch_);
        AppendCell(scratch_, scratch_.empty() || scratch_ == null_text_);
      } else {
        AppendText(*column, row, text_);
      }
      text_ += delimiter_;
    }
    text_.back() = '\n';
    return absl::OkStatus();
  }

  void AppendString(std::string_view text) {
    if (escapes_formulas_ && !text.empty() && std::string_view("=+-@\t\r").contains(text[0])) {
      return AppendCell(absl::StrCat("'", text), true);
    }
    AppendCell(text, text == null_text_ || SeemsNotText(text));
  }

  // Quotes then tell a reader that it is text all the same.
  bool SeemsNotText(std::string_view text) const {
    if (IsNullWord(text) || absl::ascii_isspace(text.front()) || absl::ascii_isspace(text.back()))
      return true;
    return text.starts_with("\xEF\xBB\xBF") || Classify(text, kScalarKinds, spelling_) != 0;
  }

  void AppendCell(std::string_view text, bool needs_quotes) {
    if (!needs_quotes &&
        std::ranges::none_of(text, [this](unsigned char c) { return is_special_[c]; })) {
      text_ += text;
      return;
    }
    text_ += '"';
    for (size_t end = 0; (end = text.find('"') + 1) != 0; text.remove_prefix(end)) {
      text_.append(text.substr(0, end)) += '"';
    }
    text_.append(text) += '"';
  }

  char delimiter_;
  std::string null_text_;
  bool escapes_formulas_ = false;
  bool values_may_hold_delimiter_ = false;
  std::array<bool, 256> is_special_{};
  Spelling spelling_;
  std::string scratch_;
};

class JsonWriter final : public TextWriter {
 public:
  JsonWriter(const WriterSetup& setup, bool is_array) : TextWriter(setup), is_array_(is_array) {}

  absl::Status Open() override {
    OptionReader options(setup_.options);
    is_array_ = options.Switch("array").value_or(is_array_);
    if (is_array_) std::tie(opening_, separator_, closing_) = std::tuple("[", ",", "\n]\n");
    for (const std::string& name : setup_.schema->field_names()) {
      std::string key = keys_.empty() ? (is_array_ ? "\n{" : "{") : ",";
      AppendJsonString(name, key);
      keys_.push_back(key + ":");
    }
    return options.status();
  }

 private:
  absl::Status AppendRow(const arrow::ArrayDataVector& columns, int64_t row) override {
    for (size_t i = 0; i < columns.size(); ++i) AppendJson(*columns[i], row, text_ += keys_[i]);
    text_ += is_array_ ? "}" : "}\n";
    return absl::OkStatus();
  }

  bool is_array_;
  std::vector<std::string> keys_;  // Each with the text before and after it.
};

class LinesWriter final : public TextWriter {
 public:
  using TextWriter::TextWriter;

  absl::Status Open() override {
    if (setup_.schema->num_fields() == 1) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("a text file has one column, and this table has ", setup_.schema->num_fields(),
                     "; write CSV or TSV"));
  }

 private:
  absl::Status AppendRow(const arrow::ArrayDataVector& columns, int64_t row) override {
    const size_t start = text_.size();
    if (!IsNull(*columns[0], row)) AppendText(*columns[0], row, text_);
    if (IsNull(*columns[0], row) || text_.find('\n', start) != std::string::npos) {
      return absl::OutOfRangeError(
          "a text file cannot hold a null, or a value with a line break; write CSV or JSON Lines");
    }
    text_ += '\n';
    return absl::OkStatus();
  }
};

template <typename Writer, typename... Arguments>
void AddWriter(Format& format, std::vector<std::string> options, Arguments... arguments) {
  format.write_options = std::move(options);
  format.new_writer =
      [=](const WriterSetup& setup) -> absl::StatusOr<std::unique_ptr<TableWriter>> {
    auto writer = std::make_unique<Writer>(setup, arguments...);
    WEIR_RETURN_IF_ERROR(writer->Open());
    return writer;
  };
  format.join = [=](const WriterSetup& setup, absl::Span<const InputFile> fragments,
                    WritableFile& file) {
    Writer writer(setup, arguments...);
    WEIR_RETURN_IF_ERROR(writer.Open());
    return writer.Join(fragments, file);
  };
}

}  // namespace

void AddCsvWriter(Format& format, char delimiter) {
  AddWriter<CsvWriter>(format, {"delim", "escape_formulas", "header", "nullstr"}, delimiter);
}

void AddJsonWriter(Format& format, bool writes_array) {
  AddWriter<JsonWriter>(format, {"array"}, writes_array);
}

void AddLinesWriter(Format& format) { AddWriter<LinesWriter>(format, {}); }

}  // namespace weir
