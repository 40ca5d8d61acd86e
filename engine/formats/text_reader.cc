#include "engine/formats/text_reader.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "arrow/io/buffered.h"
#include "arrow/io/interfaces.h"
#include "arrow/record_batch.h"
#include "arrow/type.h"
#include "arrow/util/utf8.h"
#include "engine/formats/arrow_status.h"
#include "engine/formats/options.h"
#include "engine/formats/streams.h"
#include "engine/io/file_system.h"

namespace weir {
namespace {

// A block, its parsed form and its columns fit in the L2 cache together.
constexpr size_t kBlockBytes = size_t{128} << 10;
constexpr size_t kPaddingBytes = 64;

}  // namespace

absl::Status WrongGuess(std::string_view cause) {
  return absl::OutOfRangeError(absl::StrCat(kWrongGuess, cause));
}

int64_t CountLineEnds(std::string_view text) {
  int64_t count = std::ranges::count(text, '\n');
  for (size_t at = text.find('\r'); at != std::string_view::npos; at = text.find('\r', at + 1)) {
    count += text.substr(at + 1).starts_with('\n') ? 0 : 1;
  }
  return count;
}

TextReader::TextReader(const TextSetup& setup) : setup_(setup) { arrow::util::InitializeUTF8(); }

bool TextReader::IsUtf8(std::string_view text) { return arrow::util::ValidateUTF8(text); }

absl::Status TextReader::Refuse(std::string_view reason) const {
  return absl::OutOfRangeError(absl::StrCat(setup_.input.name, ": ", reason));
}

absl::StatusOr<std::string> TextReader::Begin(size_t bytes) {
  OptionReader options(setup_.options);
  most_record_bytes_ = options.Number("max_line_size", 1, 1 << 30).value_or(256 << 20);
  skips_bad_records_ = options.Switch("ignore_errors").value_or(false) || options.Text("rejects");
  encoding_ = options.Text("encoding").value_or("");
  WEIR_RETURN_IF_ERROR(options.status());
  if (absl::EqualsIgnoreCase(encoding_, "utf-8") || absl::EqualsIgnoreCase(encoding_, "utf8"))
    encoding_ = "";
  WEIR_ASSIGN_OR_RETURN(spelling_, Spelling::From(setup_.options));
  WEIR_ASSIGN_OR_RETURN(const std::string compression,
                        CompressionOf(setup_.input.name, setup_.options));
  is_plain_ = encoding_.empty() && compression == kNoCompression;
  WEIR_ASSIGN_OR_RETURN(size_, FromArrow(setup_.input.bytes->GetSize()));

  WEIR_ASSIGN_OR_RETURN(const auto stream, OpenAt(0));
  buffer_.Clear();
  do {
    WEIR_RETURN_IF_ERROR(Fill(*stream, bytes, buffer_));
    head_is_whole_ = buffer_.size() < std::exchange(bytes, 2 * bytes);
  } while (!head_is_whole_ && bytes <= kBlockBytes * 32 && CountLineEnds(buffer_.view()) < 2);
  const std::string_view head = buffer_.view();
  if (head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF")) {
    return Refuse("the text is UTF-16; pass encoding => 'utf-16'");
  }
  if (head.starts_with("\x1F\x8B") || head.starts_with("\x28\xB5\x2F\xFD")) {
    return Refuse("it is compressed; name it .gz or .zst, or pass compression => 'gzip' or 'zstd'");
  }
  data_start_ = head.starts_with("\xEF\xBB\xBF") ? 3 : 0;
  has_line_records_ = head.contains('\n') || !head.contains('\r');
  return std::string(head.substr(data_start_));
}

absl::StatusOr<std::shared_ptr<arrow::io::InputStream>> TextReader::OpenAt(int64_t offset) const {
  if (is_plain_) {
    offset = std::min(offset, size_);
    return FromArrow(
        arrow::io::RandomAccessFile::GetStream(setup_.input.bytes, offset, size_ - offset));
  }
  WEIR_ASSIGN_OR_RETURN(auto stream, Decompress(setup_.input, setup_.options));
  if (!encoding_.empty()) {
    WEIR_ASSIGN_OR_RETURN(stream, Transcode(std::move(stream), encoding_));
  }
  if (offset > 0) WEIR_RETURN_IF_ERROR(FromArrow(stream->Advance(offset)));
  return stream;
}

// Leaves `buffer` with fewer than `bytes` only at the end of the stream.
absl::Status TextReader::Fill(arrow::io::InputStream& stream, size_t bytes,
                              serde::ByteBuffer& buffer) const {
  buffer.Reserve(bytes - buffer.size() + kPaddingBytes);
  while (buffer.size() < bytes) {
    const arrow::Result<int64_t> count = stream.Read(bytes - buffer.size(), buffer.Reserve(0));
    if (!count.ok()) return Annotate(FromArrow(count.status()), setup_.input.name);
    if (*count == 0) break;
    buffer.Resize(buffer.size() + *count);
  }
  std::memset(buffer.Reserve(0), ' ', kPaddingBytes);
  return absl::OkStatus();
}

// The two spans that meet at `offset` come to the same answer, which the first one then checks.
absl::StatusOr<int64_t> TextReader::Resolve(int64_t offset, bool is_exact) {
  constexpr size_t kWindowBytes = size_t{16} << 10;
  constexpr int kMostCandidates = 64;
  if (offset <= data_start_) return data_start_;
  if (is_exact || offset == Piece::kToTheEnd) return offset;
  if (!can_split()) return Piece::kToTheEnd;
  for (int64_t at = offset - 1; at < size_; at += kWindowBytes) {
    WEIR_ASSIGN_OR_RETURN(const auto stream, OpenAt(at));
    buffer_.Clear();
    WEIR_RETURN_IF_ERROR(Fill(*stream, kWindowBytes, buffer_));
    const std::string_view text = buffer_.view();
    const size_t first = text.find('\n') + 1;
    size_t start = first;
    for (int tries = 0; start != 0 && tries < kMostCandidates; ++tries) {
      if (SeemsToStartRecord(text.substr(start))) return at + start;
      start = text.find('\n', start) + 1;
    }
    if (first != 0) return at + first;
  }
  return size_;
}

absl::Status TextReader::StartPass(SchemaRef table, const std::vector<int>& columns,
                                   bool checks_declared) {
  table_ = std::move(table);
  columns_.clear();
  for (const int column : columns) columns_.emplace_back(table_->field(column), spelling_);
  // Which records are skipped must not depend on the columns that a query uses.
  for (int column = 0; checks_declared && column < table_->num_fields(); ++column) {
    if (KindOf(*table_->field(column)) == Kind::kDeclared &&
        !std::ranges::contains(columns, column)) {
      columns_.emplace_back(table_->field(column), spelling_);
    }
  }
  return Prepare();
}

absl::Status TextReader::Pass(
    const TextSpan& span, size_t block_bytes,
    absl::FunctionRef<absl::StatusOr<bool>(std::string_view)> after_block) {
  WEIR_ASSIGN_OR_RETURN(const int64_t begin, Resolve(span.begin, span.is_exact));
  WEIR_ASSIGN_OR_RETURN(const int64_t end, Resolve(span.end, span.is_exact));
  if (begin > end) return WrongGuess("the records' boundaries are out of order");
  end_is_guess_ = !span.is_exact && end < size_;
  buffer_offset_ = begin;
  if (begin == end) return absl::OkStatus();
  WEIR_ASSIGN_OR_RETURN(auto stream, OpenAt(begin));
  if (is_plain_ && ObjectStoreFor(setup_.input.name) != nullptr) {
    constexpr int64_t kRequestBytes = int64_t{8} << 20;  // A request takes tens of milliseconds.
    WEIR_ASSIGN_OR_RETURN(stream, FromArrow(arrow::io::BufferedInputStream::Create(
                                      std::min(kRequestBytes, end - begin),
                                      arrow::default_memory_pool(), stream, end - begin)));
  }
  buffer_.Clear();
  for (bool at_end = false; !at_end;) {
    // Each round doubles what is held of a long record, so rescanning it takes linear time in all.
    const size_t wanted = std::max(block_bytes, 2 * buffer_.size());
    WEIR_RETURN_IF_ERROR(Fill(*stream, std::min<uint64_t>(wanted, end - buffer_offset_), buffer_));
    at_end = buffer_.size() < wanted;
    for (ColumnBuilder& column : columns_) column.Truncate(0);
    rows_ = 0;
    line_counted_to_ = 0;
    WEIR_ASSIGN_OR_RETURN(const size_t taken, Take(buffer_.view(), at_end));
    WEIR_ASSIGN_OR_RETURN(const bool goes_on, after_block(buffer_.view().substr(0, taken)));
    if (!goes_on) break;
    std::memmove(buffer_.data(), buffer_.data() + taken, buffer_.size() - taken);
    buffer_.Resize(buffer_.size() - taken);
    buffer_offset_ += static_cast<int64_t>(taken);
    if (buffer_.size() > most_record_bytes_) {
      WEIR_ASSIGN_OR_RETURN(const int64_t line, LineAt(buffer_offset_));
      const std::string message = absl::StrCat(
          setup_.input.name, ":", line, ": the record is longer than ", most_record_bytes_,
          " bytes; look for a quote that is not closed, or raise max_line_size");
      return span.is_exact ? absl::OutOfRangeError(message) : WrongGuess(message);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Findings> TextReader::Examine(const Examination& examination) {
  Findings findings = {.is_complete = true, .warnings = warnings_};
  findings_ = &findings;
  examination_ = &examination;
  is_guess_ = false;
  line_ = examination.first_line;
  WEIR_RETURN_IF_ERROR(StartPass(setup_.declared, {}, true));
  int64_t done = 0;
  const auto note_block = [&](std::string_view text) -> absl::StatusOr<bool> {
    std::vector<TextSpan>& spans = findings.spans;
    if (spans.empty() ||
        (can_split() && spans.back().end - spans.back().begin >= examination.span_bytes)) {
      spans.push_back({.begin = buffer_offset_});
    }
    spans.back().end = buffer_offset_ + std::ssize(text);
    spans.back().bad_records += std::exchange(bad_records_, 0);
    if (skips_bad_records_) spans.back().lines += CountLineEnds(text);
    if (examination.reject) line_ += CountLineEnds(text.substr(line_counted_to_));
    findings.rows += rows_;
    if (examination.check_cancelled) WEIR_RETURN_IF_ERROR(examination.check_cancelled());
    findings.is_complete = (done += std::ssize(text)) < examination.limit;
    return findings.is_complete;
  };
  const absl::Status status =
      Pass(examination.span, std::min<int64_t>(kBlockBytes, examination.limit), note_block);
  findings.ends_inside_record = status.message().contains(kWrongGuess);
  findings_ = nullptr;
  examination_ = nullptr;
  if (!findings.ends_inside_record && findings.first_bad.empty()) WEIR_RETURN_IF_ERROR(status);
  return findings;
}

absl::Status TextReader::Read(const TextScan& scan, BatchConsumer consume) {
  constexpr int64_t kThinning = 64;
  constexpr int64_t kLeastThinnedBytes = 4096;
  is_guess_ = scan.is_guess;
  WEIR_RETURN_IF_ERROR(StartPass(scan.table, scan.columns, skips_bad_records_));
  arrow::FieldVector fields;
  for (const int column : scan.columns) fields.push_back(table_->field(column));
  const SchemaRef schema = arrow::schema(std::move(fields));
  // A sample is the start of each span, or the start of each block where there is only one span.
  const bool stops_early =
      scan.is_thinned && can_split() && (scan.span.begin > 0 || scan.span.end < size_);
  const size_t block_bytes =
      !stops_early
          ? kBlockBytes
          : std::clamp<int64_t>((std::min(scan.span.end, size_) - scan.span.begin) / kThinning,
                                kLeastThinnedBytes, kBlockBytes);
  return Pass(scan.span, block_bytes, [&](std::string_view) -> absl::StatusOr<bool> {
    if (rows_ == 0) return true;
    arrow::ArrayDataVector arrays;
    for (size_t i = 0; i < scan.columns.size(); ++i) arrays.push_back(columns_[i].View());
    auto batch = arrow::RecordBatch::Make(schema, rows_, std::move(arrays));
    if (scan.is_thinned && !stops_early) batch = batch->Slice(0, (rows_ / kThinning) + 16);
    WEIR_RETURN_IF_ERROR(consume(*batch));
    return !stops_early;
  });
}

absl::Status TextReader::Bad(std::string_view record, std::string_view reason) {
  const size_t at = record.data() - buffer_.data();
  if (examination_ != nullptr) ++bad_records_;
  if (examination_ != nullptr && examination_->reject) {
    line_ += CountLineEnds(buffer_.view().substr(line_counted_to_, at - line_counted_to_));
    line_counted_to_ = at;
    while (record.ends_with('\n') || record.ends_with('\r')) record.remove_suffix(1);
    return examination_->reject({line_, reason, record});
  }
  if (skips_bad_records_) return absl::OkStatus();
  // It may be no record at all, if the span's start was guessed.
  if (is_guess_) return WrongGuess(absl::StrCat(setup_.input.name, ": ", reason));
  WEIR_ASSIGN_OR_RETURN(const int64_t line, LineAt(buffer_offset_ + at));
  const std::string message =
      absl::StrCat(setup_.input.name, ":", line, ": ", reason,
                   "; to set bad records aside, pass rejects => 'rejects.csv'");
  if (findings_ != nullptr) findings_->first_bad = message;
  return absl::OutOfRangeError(message);
}

absl::Status TextReader::Misfit(std::string_view reason) const {
  return is_guess_ ? WrongGuess(absl::StrCat(setup_.input.name, ": ", reason)) : Refuse(reason);
}

absl::Status TextReader::EndsInsideRecord() {
  if (!end_is_guess_) return absl::OkStatus();
  return WrongGuess(absl::StrCat(setup_.input.name, " was cut inside a record"));
}

absl::StatusOr<int64_t> TextReader::LineAt(int64_t offset) {
  constexpr int64_t kChunkBytes = int64_t{4} << 20;
  WEIR_ASSIGN_OR_RETURN(const auto stream, OpenAt(0));
  serde::ByteBuffer chunk;
  int64_t line = 1;
  for (int64_t done = 0; done < offset; done += kChunkBytes) {
    const bool after_return = chunk.view().ends_with('\r');
    chunk.Clear();
    WEIR_RETURN_IF_ERROR(Fill(*stream, std::min(kChunkBytes, offset - done), chunk));
    line += CountLineEnds(chunk.view()) - (after_return && chunk.view().starts_with('\n') ? 1 : 0);
  }
  return line;
}

}  // namespace weir
