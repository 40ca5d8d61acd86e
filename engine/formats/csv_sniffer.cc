#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "arrow/type.h"
#include "engine/formats/conform.h"
#include "engine/formats/csv_dialect.h"
#include "engine/formats/options.h"
#include "serde/status.h"

namespace weir {
namespace {

constexpr size_t kMostRecords = 100;
constexpr size_t kMostTitleRecords = 20;

struct Record {
  size_t begin = 0;
  size_t end = 0;
  std::vector<Cell> cells;  // None if it is malformed.
  bool follows_blank = false;

  size_t Filled() const {
    return std::ranges::count_if(
        cells, [](const Cell& cell) { return !absl::StripAsciiWhitespace(cell.text).empty(); });
  }
};

// The first records that are not blank, as one dialect reads them.
class Reading {
 public:
  Reading(std::string_view head, size_t start, bool is_whole, const CsvDialect& dialect,
          const Spelling& spelling)
      : dialect_(dialect), scanner_(dialect), spelling_(spelling) {
    spelling_.may_have_decimal_commas = dialect.delimiter == ';';
    bool follows_blank = false;
    for (std::string_view text = head.substr(start);
         !text.empty() && records_.size() < kMostRecords;) {
      Record record = {.begin = head.size() - text.size()};
      const CsvScanner::Result result = scanner_.Take(text, is_whole, record.cells);
      if (result == CsvScanner::Result::kIncomplete) break;
      record.end = head.size() - text.size();
      const bool is_blank =
          record.cells.size() == 1 && record.Filled() == 0 && !record.cells[0].is_quoted;
      if (result == CsvScanner::Result::kComment) continue;
      record.follows_blank = std::exchange(follows_blank, is_blank);
      if (!is_blank) records_.push_back(std::move(record));
    }
    const auto needs_quotes = [](const Cell& cell) {
      return cell.text.find_first_of(kUsualDelimiters) != std::string_view::npos;
    };
    quotes_mark_text_ = HasBareCell(0) ||
                        (!records_.empty() && std::ranges::all_of(records_[0].cells, needs_quotes));
  }

  const CsvDialect& dialect() const { return dialect_; }
  const std::vector<Record>& records() const { return records_; }
  bool quotes_mark_text() const { return quotes_mark_text_; }
  // The record that starts the table.
  size_t first() const { return first_; }
  size_t width() const { return records_.empty() ? 0 : records_[first_].cells.size(); }

  bool HasBareCell(size_t from) const {
    return std::any_of(records_.begin() + from, records_.end(), [](const Record& record) {
      return std::ranges::any_of(
          record.cells, [](const Cell& cell) { return !cell.is_quoted && !cell.text.empty(); });
    });
  }

  bool IsTyped(const Cell& cell) const {
    return !(cell.is_quoted && quotes_mark_text_) &&
           Classify(cell.text, kScalarKinds, spelling_) != 0;
  }

  // Whether the record has a word above a column of numbers or times.
  bool HeadsTypedColumn(size_t index) const {
    const std::vector<Cell>& cells = records_[index].cells;
    for (size_t column = 0; column < cells.size(); ++column) {
      if (IsTyped(cells[column]) || IsNullWord(cells[column].text)) continue;
      int balance = 0;
      for (size_t row = index + 1; row < std::min(records_.size(), index + kMostTitleRecords);
           ++row) {
        const std::vector<Cell>& below = records_[row].cells;
        if (below.size() != cells.size() || IsNullWord(below[column].text)) continue;
        balance += IsTyped(below[column]) ? 1 : -1;
      }
      if (balance > 0) return true;
    }
    return false;
  }

  size_t CountTyped(size_t index) const {
    return std::ranges::count_if(records_[index].cells,
                                 [this](const Cell& cell) { return IsTyped(cell); });
  }

  // Lines are a title only if they are narrower than the table, and what follows is clearly a
  // header.
  void SkipTitle() {
    std::map<size_t, size_t> counts;
    for (const Record& record : records_) ++counts[record.cells.size()];
    size_t usual = 0;
    for (size_t most = 0; const auto& [width, count] : counts) {
      if (count >= most) std::tie(usual, most) = std::pair(width, count);
    }
    for (size_t index = 0; usual > 1 && index < std::min(records_.size(), kMostTitleRecords);
         ++index) {
      const Record& record = records_[index];
      if (record.cells.size() > usual) return;
      if (record.cells.size() < usual || record.Filled() * 2 <= usual) continue;
      if (index == 0) return;
      const bool is_set_apart = record.follows_blank || records_[index - 1].Filled() == 0;
      if (HasAllNames(index) && (is_set_apart || HeadsTypedColumn(index))) first_ = index;
      return;
    }
  }

  // A higher one is a likelier reading.
  std::tuple<bool, bool, bool, size_t> Score() const {
    size_t fitting = 0;
    size_t typed = 0;
    for (size_t index = first_; index < records_.size(); ++index) {
      fitting += records_[index].cells.size() == width() ? 1 : 0;
      if (index < first_ + 4) typed += CountTyped(index);
    }
    const bool splits = width() > 1;
    return {splits, splits && fitting * 10 >= (records_.size() - first_) * 8, splits && first_ == 0,
            splits ? typed : 0};
  }

  bool SeemsPadded() const {
    if (width() < 2) return false;
    const auto is_padded = [](const Cell& cell) {
      return !cell.is_quoted && cell.text.starts_with(' ');
    };
    const std::vector<Cell>& cells = records_[first_].cells;
    return !is_padded(cells[0]) && std::all_of(cells.begin() + 1, cells.end(), is_padded) &&
           std::all_of(records_.begin() + first_, records_.end(), [&](const Record& record) {
             return record.cells.size() < 2 || is_padded(record.cells[1]) ||
                    record.cells[1].text.empty();
           });
  }

 private:
  bool HasAllNames(size_t index) const {
    return index < records_.size() && CountTyped(index) == 0 &&
           records_[index].Filled() + 1 >= records_[index].cells.size();
  }

  CsvDialect dialect_;
  CsvScanner scanner_;
  Spelling spelling_;
  std::vector<Record> records_;
  size_t first_ = 0;
  bool quotes_mark_text_ = true;
};

// As DuckDB names them: column0, or column00 from 11 columns on.
std::string UnnamedColumn(size_t index, size_t count) {
  return absl::StrFormat("column%0*d", static_cast<int>(absl::StrCat(count - 1).size()), index);
}

bool AllDeclared(const std::vector<Cell>& cells, const arrow::Schema& declared) {
  return std::ranges::all_of(cells, [&](const Cell& cell) {
    return FindColumn(declared, std::string(absl::StripAsciiWhitespace(cell.text))) >= 0;
  });
}

bool GuessHeader(const Reading& reading, const TextSetup& setup, CsvLayout& layout) {
  const std::vector<Cell>& cells = reading.records()[reading.first()].cells;
  if (setup.lists_all_columns && AllDeclared(cells, *setup.declared)) return true;
  const bool has_typed = reading.CountTyped(reading.first()) > 0;
  if (!has_typed && setup.lists_all_columns) return reading.HeadsTypedColumn(reading.first());
  if (!has_typed || reading.HeadsTypedColumn(reading.first())) return true;
  if (!setup.lists_all_columns && !setup.options.contains("names")) {
    layout.warnings.emplace_back(
        "the first line looks like data, so the columns are named column0 and so on; pass header "
        "=> true or header => false");
  }
  return false;
}

absl::Status NameColumns(const std::vector<Cell>& cells, const TextSetup& setup,
                         CsvLayout& layout) {
  const bool by_name = layout.has_header && AllDeclared(cells, *setup.declared) &&
                       std::cmp_equal(cells.size(), setup.declared->num_fields());
  std::vector<std::string> given = OptionReader(setup.options).List("names");
  if (setup.lists_all_columns && !by_name) {
    layout.names = setup.declared->field_names();
    return absl::OkStatus();
  }
  if (given.size() > cells.size()) {
    return absl::OutOfRangeError(absl::StrCat(setup.input.name, " has ", cells.size(),
                                              " columns, but names has ", given.size()));
  }
  for (size_t i = given.size(); i < cells.size(); ++i) {
    const std::string_view name =
        layout.has_header ? absl::StripAsciiWhitespace(cells[i].text) : "";
    given.push_back(name.empty() ? UnnamedColumn(i, cells.size()) : std::string(name));
    layout.ends_with_padding = layout.has_header && name.empty() && i > 0;
  }
  layout.names = UniqueNames(std::move(given));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<CsvLayout> SniffCsv(std::string_view head, bool is_whole, const TextSetup& setup,
                                   char usual_delimiter) {
  OptionReader options(setup.options);
  std::optional<char> delimiter = options.Character("delim");
  const std::optional<bool> header = options.Switch("header");
  const std::optional<int64_t> skip = options.Number("skip", 0, 1 << 20);
  const bool detects = options.Switch("auto_detect").value_or(true);
  CsvDialect dialect = {.quote = options.Character("quote").value_or('"'),
                        .escape = options.Character("escape").value_or(0),
                        .comment = options.Character("comment").value_or(0)};
  WEIR_RETURN_IF_ERROR(options.status());
  WEIR_ASSIGN_OR_RETURN(const Spelling spelling, Spelling::From(setup.options));
  if (dialect.escape == dialect.quote) dialect.escape = 0;
  if (delimiter == 0 || delimiter == dialect.quote) {
    return absl::InvalidArgumentError("the option delim must be a character other than the quote");
  }

  CsvLayout layout;
  int64_t skipped = skip.value_or(0);
  if (skipped == 0 && head.size() > 5 && absl::StartsWithIgnoreCase(head, "sep=") &&
      (head[5] == '\r' || head[5] == '\n')) {
    delimiter = delimiter.value_or(head[4]);
    skipped = 1;
  }
  std::string_view rest = head;
  std::vector<Cell> ignored;
  for (CsvScanner lines({.quote = 0}); skipped > 0 && !rest.empty(); --skipped)
    lines.Take(rest, is_whole, ignored);
  layout.data_start = head.size() - rest.size();

  const auto read = [&](const CsvDialect& candidate) {
    auto reading =
        std::make_unique<Reading>(head, layout.data_start, is_whole, candidate, spelling);
    if (detects && !skip.has_value() && header != false) reading->SkipTitle();
    return reading;
  };
  dialect.delimiter = delimiter.value_or(usual_delimiter);
  std::unique_ptr<Reading> best = read(dialect);
  const bool has_one_column = setup.lists_all_columns && setup.declared->num_fields() == 1;
  for (const char other : delimiter || !detects || has_one_column ? "" : kUsualDelimiters) {
    if (other == usual_delimiter || !rest.contains(other)) continue;
    dialect.delimiter = other;
    std::unique_ptr<Reading> reading = read(dialect);
    if (reading->Score() > best->Score()) best = std::move(reading);
  }
  if (detects && best->SeemsPadded()) {
    dialect = best->dialect();
    dialect.is_padded = true;
    best = read(dialect);
  }
  layout.dialect = best->dialect();
  if (best->records().empty()) {
    if (!is_whole)
      return absl::OutOfRangeError(
          absl::StrCat(setup.input.name, ": there is no whole record in the first ", head.size(),
                       " bytes; look for a quote that is not closed, or a skip that is too large"));
    if (header != false) layout.data_start = head.size();
    if (setup.lists_all_columns) layout.names = setup.declared->field_names();
    return layout;
  }

  const Record& first = best->records()[best->first()];
  if (first.cells.empty()) {
    return absl::OutOfRangeError(
        absl::StrCat(setup.input.name, ":", 1 + CountLineEnds(head.substr(0, first.begin)),
                     ": the first record has a quote that is wrong or not closed; check the "
                     "options quote, escape, delim and skip"));
  }
  if (best->first() > 0) {
    const int64_t lines = CountLineEnds(head.substr(0, first.begin));
    layout.warnings.push_back(absl::StrCat("the header is on line ", lines + 1,
                                           ", and the lines above it are skipped; pass skip => ",
                                           lines, " to say so"));
  }
  layout.has_header = header.has_value() ? *header : detects && GuessHeader(*best, setup, layout);
  if (layout.has_header) layout.data_start = first.end;
  layout.quotes_mark_text = best->quotes_mark_text();
  layout.quotes_all_data = !best->HasBareCell(best->first() + 1);
  WEIR_RETURN_IF_ERROR(NameColumns(first.cells, setup, layout));
  return layout;
}

}  // namespace weir
