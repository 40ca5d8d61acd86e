#pragma once

// The syntax of a CSV file: how it is guessed, and a strict reading of it. Arrow's parser, which
// reads the usual blocks, lets a wrong quote pass and cannot say where a record starts.

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/text_reader.h"

namespace weir {

struct Cell {
  std::string_view text;
  bool is_quoted = false;
};

struct CsvDialect {
  char delimiter = ',';
  char quote = '"';  // Zero for none, as with the next two.
  char escape = 0;   // Of a quote or of itself, between quotes. A doubled quote needs none.
  char comment = 0;
  bool is_padded = false;  // A space follows each delimiter.
};

// Splits records, one at a time.
class CsvScanner {
 public:
  enum class Result : uint8_t { kRecord, kComment, kIncomplete, kUnclosedQuote, kTextAfterQuote };

  explicit CsvScanner(const CsvDialect& dialect) : dialect_(dialect) {}

  // Takes a record from the front of `text`, which is not empty, and appends its cells. They are
  // valid until Forget(). Of a bad record it takes the first line, and of an incomplete one
  // nothing.
  Result Take(std::string_view& text, bool at_end, std::vector<Cell>& cells);
  void Forget() { unescaped_.clear(); }

 private:
  Result TakeCells(std::string_view& text, bool at_end, std::vector<Cell>& cells);
  bool TakeQuoted(std::string_view& text, std::vector<Cell>& cells);

  CsvDialect dialect_;
  std::deque<std::string> unescaped_;
};

// The bytes of the whole records at the front of `text`, or nothing if a quote among them is wrong.
// REQUIRES: the dialect has no escape, comment or padding.
std::optional<size_t> WholeRecords(std::string_view text, bool at_end, const CsvDialect& dialect);

struct CsvLayout {
  CsvDialect dialect;
  size_t data_start = 0;
  bool has_header = false;
  std::vector<std::string> names;  // None if the file has no record.
  bool ends_with_padding = false;  // The last column has no name in the header.
  // Whether "1" is text. It is not in a file that quotes everything.
  bool quotes_mark_text = true;
  bool quotes_all_data = false;
  std::vector<std::string> warnings;
};

// `head` is the file's start, or all of it if `is_whole`.
absl::StatusOr<CsvLayout> SniffCsv(std::string_view head, bool is_whole, const TextSetup& setup,
                                   char usual_delimiter);

}  // namespace weir
