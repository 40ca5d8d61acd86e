#pragma once

// What CSV, JSON and plain text share: cutting a file into pieces and blocks, bad records, and the
// two passes over them, one to infer types and one to read.

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/formats/column_builder.h"
#include "engine/formats/evidence.h"
#include "engine/formats/format.h"
#include "serde/byte_buffer.h"

namespace weir {

struct TextSetup {
  Input input;
  FormatOptions options;
  SchemaRef declared;
  bool lists_all_columns = false;
};

// Whole records of a file's text. Offsets count UTF-8 bytes, after decompression.
struct TextSpan {
  int64_t begin = 0;
  int64_t end = Piece::kToTheEnd;
  bool is_exact = true;  // Otherwise each end stands for the record that seems to start next.
  int64_t lines = 0;
  int64_t bad_records = 0;
};

struct Findings {
  Evidence record;
  bool is_tabular = true;  // Every record has the same columns, named in any letter case.
  int64_t rows = 0;
  std::vector<TextSpan> spans;  // Exact, and in order.
  bool is_complete = false;     // The limit did not end the pass.
  // The guessed end lies inside a record, so these findings and the next span's are worthless.
  bool ends_inside_record = false;
  std::string first_bad;  // As an error's message.
  std::vector<std::string> warnings;
};

struct BadRecord {
  int64_t line;
  std::string_view reason;
  std::string_view text;
};

struct Examination {
  TextSpan span;
  int64_t limit = Piece::kToTheEnd;       // It stops after about so many bytes.
  int64_t span_bytes = Piece::kToTheEnd;  // Of each span that it reports.
  int64_t first_line = 0;                 // The span's, for `reject`.
  std::function<absl::Status()> check_cancelled;
  std::function<absl::Status(const BadRecord&)> reject;
};

struct TextScan {
  TextSpan span;
  SchemaRef table;           // Its fields are declared, or from Evidence::Conclude().
  std::vector<int> columns;  // They ascend.
  bool is_guess = false;
  bool is_thinned = false;
};

// An error that starts so is cured by a survey. Only its code and its text cross processes.
inline constexpr std::string_view kWrongGuess = "the guess from a sample of the files was wrong: ";
absl::Status WrongGuess(std::string_view cause);

// An open file. Used by one thread.
class TextReader {
 public:
  virtual ~TextReader() = default;

  absl::StatusOr<Findings> Examine(const Examination& examination);
  absl::Status Read(const TextScan& scan, BatchConsumer consume);

  // Whether spans other than the whole file can be read.
  bool can_split() const { return is_plain_ && has_line_records_; }
  // What it has guessed that the table's other files are to follow.
  virtual FormatOptions Settled() const { return {}; }
  // The number, from 1, of the line at `offset`. It reads all that comes before.
  absl::StatusOr<int64_t> LineAt(int64_t offset);

 protected:
  explicit TextReader(const TextSetup& setup);

  // Reads the options, and returns the start of the text: about `bytes`, and at least one line.
  absl::StatusOr<std::string> Begin(size_t bytes);
  bool head_is_whole() const { return head_is_whole_; }
  bool skips_bad_records() const { return skips_bad_records_; }
  bool is_guess() const { return is_guess_; }

  // Called before each pass, once `columns_` is set.
  virtual absl::Status Prepare() { return absl::OkStatus(); }
  // Takes the whole records at the front of `text`, and returns their bytes. It adds them to
  // `columns_` and `rows_`, and to `findings_` if that is set. With `at_end` it takes all.
  // 64 readable bytes follow `text`.
  virtual absl::StatusOr<size_t> Take(std::string_view text, bool at_end) = 0;
  // Whether `text`, which starts a line, seems to start a record.
  virtual bool SeemsToStartRecord(std::string_view /*text*/) { return true; }

  // For Take(). `record` lies in its text, and follows any that was given before. Returns OK if the
  // record is to be skipped.
  absl::Status Bad(std::string_view record, std::string_view reason);
  // The same, where it is an inferred type that does not fit.
  absl::Status Misfit(std::string_view reason) const;
  // For Take(), when the text ends inside a record. OK if that is the file's fault.
  absl::Status EndsInsideRecord();
  absl::Status Refuse(std::string_view reason) const;

  static constexpr std::string_view kNotUtf8 =
      "the text is not UTF-8; pass its encoding, such as encoding => 'latin-1'";
  static bool IsUtf8(std::string_view text);

  const TextSetup setup_;
  Spelling spelling_;
  std::vector<std::string> warnings_;
  int64_t data_start_ = 0;  // After any byte order mark and header.
  bool has_line_records_ = true;

  // Of the pass. The first columns are those that a scan yields, and the rest are only checked.
  SchemaRef table_;
  std::vector<ColumnBuilder> columns_;
  int64_t rows_ = 0;
  Findings* findings_ = nullptr;

 private:
  absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> OpenAt(int64_t offset) const;
  absl::Status Fill(arrow::io::InputStream& stream, size_t bytes, serde::ByteBuffer& buffer) const;
  absl::StatusOr<int64_t> Resolve(int64_t offset, bool is_exact);
  absl::Status StartPass(SchemaRef table, const std::vector<int>& columns, bool checks_declared);
  // Calls `after_block` with the text that Take() took, until that returns false.
  absl::Status Pass(const TextSpan& span, size_t block_bytes,
                    absl::FunctionRef<absl::StatusOr<bool>(std::string_view)> after_block);

  std::string encoding_;  // Empty for UTF-8.
  bool is_plain_ = true;
  bool head_is_whole_ = false;
  bool skips_bad_records_ = false;
  size_t most_record_bytes_ = 0;
  int64_t size_ = 0;

  const Examination* examination_ = nullptr;
  bool is_guess_ = false;
  bool end_is_guess_ = false;
  serde::ByteBuffer buffer_;
  int64_t buffer_offset_ = 0;
  int64_t bad_records_ = 0;
  // While rejects are listed: the number of the line at a place in the buffer.
  int64_t line_ = 0;
  size_t line_counted_to_ = 0;
};

// Of LF, CRLF and CR. REQUIRES: `text` does not end inside a CRLF.
int64_t CountLineEnds(std::string_view text);

}  // namespace weir
