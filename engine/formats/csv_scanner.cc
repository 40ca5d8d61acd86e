#include <algorithm>
#include <optional>

#include "absl/strings/strip.h"
#include "engine/formats/csv_dialect.h"

namespace weir {
namespace {

constexpr size_t kNone = std::string_view::npos;

bool EndsLine(char c) { return c == '\n' || c == '\r'; }

// False if more text is needed to tell where the line ends.
bool TakeRestOfLine(std::string_view& text, bool at_end) {
  const size_t end = std::ranges::find_if(text, EndsLine) - text.begin();
  const std::string_view rest = text.substr(end);
  if (!at_end && (rest.empty() || rest == "\r")) return false;
  text = rest.substr(rest.starts_with("\r\n") ? 2 : std::min<size_t>(rest.size(), 1));
  return true;
}

// Just after the last line end that is surely whole, or zero.
size_t LastLineEnd(std::string_view text) {
  if (const size_t feed = text.rfind('\n'); feed != kNone) return feed + 1;
  return text.empty() ? 0 : text.substr(0, text.size() - 1).rfind('\r') + 1;
}

}  // namespace

CsvScanner::Result CsvScanner::Take(std::string_view& text, bool at_end, std::vector<Cell>& cells) {
  const size_t had = cells.size();
  std::string_view rest = text;
  const bool is_comment = dialect_.comment != 0 && text[0] == dialect_.comment;
  Result result = is_comment ? Result::kComment : TakeCells(rest, at_end, cells);
  if (result != Result::kRecord) rest = text;
  if (result != Result::kIncomplete && TakeRestOfLine(rest, at_end)) {
    text = rest;
  } else {
    result = Result::kIncomplete;
  }
  if (result != Result::kRecord) cells.resize(had);
  return result;
}

CsvScanner::Result CsvScanner::TakeCells(std::string_view& text, bool at_end,
                                         std::vector<Cell>& cells) {
  const auto ends_cell = [this](char c) { return c == dialect_.delimiter || EndsLine(c); };
  while (true) {
    if (dialect_.quote != 0 && text.starts_with(dialect_.quote)) {
      if (!TakeQuoted(text, cells)) return at_end ? Result::kUnclosedQuote : Result::kIncomplete;
      while (text.starts_with(' ') && !ends_cell(' ')) text.remove_prefix(1);
      if (!text.empty() && !ends_cell(text[0])) return Result::kTextAfterQuote;
    } else {
      cells.push_back({.text = {text.begin(), std::ranges::find_if(text, ends_cell)}});
      text.remove_prefix(cells.back().text.size());
    }
    if (!text.starts_with(dialect_.delimiter)) return Result::kRecord;
    text.remove_prefix(1);
    if (dialect_.is_padded) absl::ConsumePrefix(&text, " ");
  }
}

bool CsvScanner::TakeQuoted(std::string_view& text, std::vector<Cell>& cells) {
  const char quote = dialect_.quote;
  std::string* unescaped = nullptr;
  size_t copied = 1;
  for (size_t at = 1; at < text.size(); ++at) {
    const char c = text[at];
    if (c != quote && (c != dialect_.escape || c == 0)) continue;
    if (at + 1 < text.size() && (text[at + 1] == quote || text[at + 1] == c)) {
      if (unescaped == nullptr) unescaped = &unescaped_.emplace_back();
      *unescaped += text.substr(copied, at - copied);
      copied = ++at;
    } else if (c == quote) {
      const std::string_view last = text.substr(copied, at - copied);
      cells.push_back({.text = unescaped == nullptr ? last : std::string_view(*unescaped += last),
                       .is_quoted = true});
      text.remove_prefix(at + 1);
      return true;
    }
  }
  return false;
}

std::optional<size_t> WholeRecords(std::string_view text, bool at_end, const CsvDialect& dialect) {
  if (!at_end) text = text.substr(0, LastLineEnd(text));
  if (dialect.quote == 0) return text.size();
  const auto is_edge = [&](char c) { return c == dialect.delimiter || EndsLine(c); };
  for (size_t open = text.find(dialect.quote); open != kNone;) {
    size_t close = open;
    if (open == 0 || is_edge(text[open - 1])) {
      close = text.find(dialect.quote, open + 1);
      while (close != kNone && close + 1 < text.size() && text[close + 1] == dialect.quote) {
        close = text.find(dialect.quote, close + 2);
      }
      if (close == kNone && at_end) return std::nullopt;
      if (close == kNone) {  // Starts again, without the record that goes on beyond the text.
        text = text.substr(0, LastLineEnd(text.substr(0, open + 1)));
        open = text.find(dialect.quote);
        continue;
      }
      if (close + 1 < text.size() && !is_edge(text[close + 1])) return std::nullopt;
    }
    open = text.find(dialect.quote, close + 1);
  }
  return text.size();
}

}  // namespace weir
