#include <algorithm>
#include <limits>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "arrow/csv/parser.h"
#include "arrow/type.h"
#include "arrow/type_traits.h"
#include "engine/formats/built_in.h"
#include "engine/formats/conform.h"
#include "engine/formats/csv_dialect.h"
#include "engine/formats/options.h"
#include "serde/status.h"

namespace weir {
namespace {

// The records of a block, as Arrow's parser has split them.
struct ParsedRows {
  int64_t size() const { return parser.num_rows(); }

  template <typename Visitor>
  void VisitColumn(int column, Visitor visit) const {
    std::ignore = parser.VisitColumn(column, [&](const uint8_t* data, uint32_t size, bool quoted) {
      visit(Cell{{reinterpret_cast<const char*>(data), size}, quoted});
      return arrow::Status::OK();
    });
  }

  const arrow::csv::BlockParser& parser;
};

// The same from a CsvScanner, with each record's place in the text.
struct ScannedRows {
  int64_t size() const { return std::ssize(records); }

  template <typename Visitor>
  void VisitColumn(int column, Visitor visit) const {
    for (const Record& record : records) visit(cells[record.first_cell + column]);
  }

  struct Record {
    std::string_view text;
    size_t first_cell;
  };
  std::vector<Record> records;
  std::vector<Cell> cells;
};

class CsvReader final : public TextReader {
 public:
  explicit CsvReader(const TextSetup& setup) : TextReader(setup) {}

  absl::Status Open(char usual_delimiter) {
    OptionReader options(setup_.options);
    null_texts_ = options.List("nullstr");
    all_text_ = options.Switch("all_varchar").value_or(false);
    pads_with_nulls_ = options.Switch("null_padding").value_or(false);
    skips_empty_rows_ = options.Switch("skip_empty_rows");
    const int64_t skip = options.Number("skip", 0, 1 << 20).value_or(0);
    WEIR_RETURN_IF_ERROR(options.status());
    for (const auto& field : setup_.declared->fields()) {
      if (!arrow::is_nested(field->type()->id()) &&
          field->type()->id() != arrow::Type::INTERVAL_MONTH_DAY_NANO)
        continue;
      return absl::UnimplementedError(
          absl::StrCat("a CSV column of the type ", TypeName(*field->type()),
                       " is not supported; read ", field->name(), " as VARCHAR"));
    }
    WEIR_ASSIGN_OR_RETURN(const std::string head, Begin((size_t{64} << 10) + (skip * 256)));
    WEIR_ASSIGN_OR_RETURN(layout_, SniffCsv(head, head_is_whole(), setup_, usual_delimiter));
    if (!std::ranges::all_of(layout_.names, IsUtf8)) return Refuse(kNotUtf8);
    data_start_ += static_cast<int64_t>(layout_.data_start);
    warnings_ = layout_.warnings;
    spelling_.may_have_decimal_commas = layout_.dialect.delimiter == ';' &&
                                        !setup_.options.contains("decimal_separator") &&
                                        !setup_.options.contains("thousands");
    return absl::OkStatus();
  }

  FormatOptions Settled() const override {
    if (layout_.names.empty()) return {};
    return {{"header", layout_.has_header ? "true" : "false"}};
  }

 private:
  using Failures = std::map<int64_t, std::string>;  // By row.

  size_t width() const { return layout_.names.size(); }

  absl::Status Prepare() override {
    positions_.assign(columns_.size(), -1);
    checks_padding_ = false;
    for (size_t position = 0; position < width(); ++position) {
      const std::string& name = layout_.names[position];
      const bool is_padding = layout_.ends_with_padding && position + 1 == width();
      if (findings_ != nullptr)
        findings_->record.fields.push_back({.name = name, .is_padding = is_padding});
      const int column = FindColumn(*table_, name);
      if (column < 0 && findings_ == nullptr) {
        if (!is_padding) return Misfit(absl::StrCat("it has a further column, ", name));
        checks_padding_ = true;
      }
      for (size_t i = 0; column >= 0 && i < columns_.size(); ++i) {
        if (&columns_[i].field() == table_->field(column).get()) positions_[i] = position;
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<size_t> Take(std::string_view text, bool at_end) override {
    if (width() == 0) return text.size();
    const CsvDialect& dialect = layout_.dialect;
    if (dialect.escape == 0 && dialect.comment == 0 && !dialect.is_padded &&
        skips_empty_rows_ != true) {
      const std::optional<size_t> size = WholeRecords(text, at_end, dialect);
      if (size == 0) return 0;
      if (size.has_value()) {
        WEIR_ASSIGN_OR_RETURN(const bool is_clean, TakeIfClean(text.substr(0, *size)));
        if (is_clean) return *size;
      }
    }
    return TakeCarefully(text, at_end);
  }

  absl::StatusOr<bool> TakeIfClean(std::string_view text) {
    // Arrow's search for special characters stops at a zero byte, and its parser drops a byte
    // order mark from the start of every block.
    if (!IsUtf8(text) || text.contains('\0') || text.starts_with("\xEF\xBB\xBF")) return false;
    arrow::csv::BlockParser parser({.delimiter = layout_.dialect.delimiter,
                                    .quoting = layout_.dialect.quote != 0,
                                    .quote_char = layout_.dialect.quote,
                                    .newlines_in_values = true,
                                    .ignore_empty_lines = width() > 1},
                                   width(), -1, std::numeric_limits<int32_t>::max());
    uint32_t parsed = 0;
    if (!parser.ParseFinal(text, &parsed).ok() || parsed != text.size()) return false;
    const ParsedRows rows = {parser};
    WEIR_ASSIGN_OR_RETURN(const Failures failures, Convert(rows));
    if (failures.empty()) Accept(rows);
    return failures.empty();
  }

  absl::StatusOr<size_t> TakeCarefully(std::string_view text, bool at_end) {
    CsvScanner scanner(layout_.dialect);
    ScannedRows rows;
    std::map<const char*, std::pair<std::string_view, std::string>>
        bad;  // In the order of the file.
    std::string_view rest = text;
    while (!rest.empty()) {
      const char* const start = rest.begin();
      const size_t first_cell = rows.cells.size();
      const CsvScanner::Result result = scanner.Take(rest, at_end, rows.cells);
      if (result == CsvScanner::Result::kIncomplete) break;
      if (result == CsvScanner::Result::kUnclosedQuote) WEIR_RETURN_IF_ERROR(EndsInsideRecord());
      const std::string_view record(start, rest.begin());
      if (result == CsvScanner::Result::kComment ||
          IsBlank(absl::MakeSpan(rows.cells).subspan(first_cell)))
        continue;
      if (pads_with_nulls_ && rows.cells.size() < first_cell + width()) {
        rows.cells.resize(first_cell + width(),
                          {.text = null_texts_.empty() ? "" : std::string_view(null_texts_[0])});
      }
      std::string fault = FaultOf(result, record, rows.cells.size() - first_cell);
      if (fault.empty()) {
        rows.records.push_back({record, first_cell});
      } else {
        bad[start] = {record, std::move(fault)};
      }
    }
    WEIR_ASSIGN_OR_RETURN(const Failures failures, Convert(rows));
    for (const auto& [row, reason] : failures)
      bad[rows.records[row].text.data()] = {rows.records[row].text, reason};
    for (const auto& [start, fault] : bad) WEIR_RETURN_IF_ERROR(Bad(fault.first, fault.second));
    if (!failures.empty()) {
      std::erase_if(rows.records,
                    [&](const auto& record) { return bad.contains(record.text.data()); });
      WEIR_RETURN_IF_ERROR(Convert(rows).status());
    }
    Accept(rows);
    return text.size() - rest.size();
  }

  // Where there is one column, an empty line is a null.
  bool IsBlank(absl::Span<const Cell> cells) const {
    if (cells.empty() || (skips_empty_rows_ != true && (cells.size() > 1 || width() == 1)))
      return false;
    return std::ranges::all_of(cells, [](const Cell& cell) {
      return !cell.is_quoted && absl::StripAsciiWhitespace(cell.text).empty();
    });
  }

  std::string FaultOf(CsvScanner::Result result, std::string_view record, size_t cells) const {
    if (result != CsvScanner::Result::kRecord) {
      return absl::StrCat(result == CsvScanner::Result::kUnclosedQuote
                              ? "a quote is not closed"
                              : "a quoted value is not closed, or text follows its closing quote",
                          record.contains("\\\"") && layout_.dialect.escape == 0
                              ? "; if a backslash escapes quotes, pass escape => '\\'"
                              : "; if quotes mean nothing here, pass quote => ''");
    }
    if (!IsUtf8(record)) return std::string(kNotUtf8);
    if (cells == width()) return "";
    return absl::StrCat("the record '",
                        Excerpt(record.substr(0, record.find_last_not_of("\r\n") + 1)), "' has ",
                        cells, cells == 1 ? " field" : " fields", ", not ", width(),
                        cells < width() ? "; null_padding => true fills short records"
                                        : "; check the options delim and skip");
  }

  bool IsNull(const Cell& cell) const {
    if (null_texts_.empty()) return cell.text.empty() && !cell.is_quoted;
    return !IsMarkedText(cell) && std::ranges::contains(null_texts_, cell.text);
  }

  // Whether it is null among numbers and times, though it would not be among texts.
  bool IsGap(const Cell& cell, bool is_inferred) const {
    if (absl::StripAsciiWhitespace(cell.text).empty()) return true;
    return is_inferred && null_texts_.empty() && !IsMarkedText(cell) && IsNullWord(cell.text);
  }

  bool IsMarkedText(const Cell& cell) const { return cell.is_quoted && layout_.quotes_mark_text; }

  // Returns the rows that do not fit a declared type.
  template <typename Rows>
  absl::StatusOr<Failures> Convert(const Rows& rows) {
    Failures failures;
    std::string misfit;
    for (size_t i = 0; i < columns_.size(); ++i) {
      ColumnBuilder& column = columns_[i];
      column.Truncate(0);
      if (positions_[i] < 0) {
        while (column.size() < rows.size()) column.AppendNull();
        continue;
      }
      const bool is_inferred = column.kind() != Kind::kDeclared;
      const bool refuses_quotes = is_inferred && !column.is_text() && layout_.quotes_mark_text;
      const bool has_gaps = column.field().type()->id() != arrow::Type::NA;
      const bool has_null_texts = !null_texts_.empty();
      rows.VisitColumn(positions_[i], [&](const Cell& cell) {
        const bool is_null = (cell.text.empty() || has_null_texts) && IsNull(cell);
        if (!is_null && !(cell.is_quoted && refuses_quotes) && column.Append(cell.text)) [[likely]]
          return;
        if (!is_null && !(has_gaps && IsGap(cell, is_inferred))) {
          (is_inferred ? misfit : failures[column.size()]) = column.Refusal(cell.text);
        }
        column.AppendNull();
      });
    }
    if (checks_padding_) {
      rows.VisitColumn(width() - 1, [&](const Cell& cell) {
        if (!IsNull(cell)) misfit = "its last column has a value";
      });
    }
    // Inference did not see the values of bad records, so they need not fit.
    if (failures.empty() && !misfit.empty()) return Misfit(misfit);
    return failures;
  }

  template <typename Rows>
  void Accept(const Rows& rows) {
    rows_ = rows.size();
    if (findings_ == nullptr) return;
    std::vector<Cell> cells;
    std::vector<bool> is_filled(rows_);
    for (size_t position = 0; position < width(); ++position) {
      cells.clear();
      rows.VisitColumn(position, [&](const Cell& cell) { cells.push_back(cell); });
      Evidence& evidence = findings_->record.fields[position];
      const bool is_settled = all_text_ || std::ranges::contains(positions_, position);
      for (size_t row = 0; row < cells.size(); ++row) {
        if (!cells[row].text.empty() || cells[row].is_quoted) is_filled[row] = true;
        if (!IsNull(cells[row])) Observe(cells[row], is_settled, evidence);
      }
    }
    if (width() > 1 && !skips_empty_rows_.has_value() && std::ranges::contains(is_filled, false)) {
      constexpr std::string_view kWarning =
          "lines that hold only separators are read as rows of nulls; pass skip_empty_rows => true "
          "or false";
      if (!std::ranges::contains(findings_->warnings, kWarning))
        findings_->warnings.emplace_back(kWarning);
    }
  }

  void Observe(const Cell& cell, bool is_settled, Evidence& evidence) const {
    if (is_settled) {
      evidence.Add(cell.text, 0);
    } else if (IsGap(cell, true)) {
      ++evidence.null_words;
    } else if (!IsMarkedText(cell)) {
      evidence.AddCell(cell.text, spelling_);
    } else {
      // Where only the header is bare, the quotes may mean nothing, which earns a warning.
      if (layout_.quotes_all_data && evidence.tested < 100) evidence.AddCell(cell.text, spelling_);
      evidence.Add(cell.text, 0);
    }
  }

  bool SeemsToStartRecord(std::string_view text) override {
    constexpr int kRecordsChecked = 8;
    CsvScanner scanner(layout_.dialect);
    std::vector<Cell> cells;
    for (int record = 0; record < kRecordsChecked && !text.empty(); ++record) {
      cells.clear();
      const CsvScanner::Result result = scanner.Take(text, false, cells);
      if (result == CsvScanner::Result::kIncomplete) break;
      if (result == CsvScanner::Result::kComment || (record > 0 && IsBlank(cells))) continue;
      // The last line of a quoted value ends with what then seems a stray quote.
      const auto ends_quoted = [&](const Cell& cell) {
        return !cell.is_quoted && cell.text.ends_with(layout_.dialect.quote);
      };
      if (cells.size() != width() || std::ranges::any_of(cells, ends_quoted)) return false;
    }
    return true;
  }

  CsvLayout layout_;
  std::vector<std::string> null_texts_;
  bool all_text_ = false;
  bool pads_with_nulls_ = false;
  std::optional<bool> skips_empty_rows_;

  std::vector<int> positions_;  // In the file, of each of `columns_`, or -1.
  bool checks_padding_ = false;
};

}  // namespace

Format CsvFormat(std::string name, std::vector<std::string> extensions, char delimiter) {
  Format format = {
      .name = std::move(name),
      .extensions = std::move(extensions),
      .read_options = {"all_varchar", "auto_detect", "comment", "dateformat", "decimal_separator",
                       "delim", "escape", "header", "names", "null_padding", "nullstr", "quote",
                       "skip", "skip_empty_rows", "thousands", "timestampformat"},
      .open_text =
          [delimiter](const TextSetup& setup) -> absl::StatusOr<std::unique_ptr<TextReader>> {
        auto reader = std::make_unique<CsvReader>(setup);
        WEIR_RETURN_IF_ERROR(reader->Open(delimiter));
        return reader;
      }};
  AddCsvWriter(format, delimiter);
  return format;
}

}  // namespace weir
