#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/ledger/json.h"
#include "engine/ledger/readers.h"
#include "serde/status.h"

namespace weir::ledger {
namespace {

absl::Status CheckLines(std::string_view block, TextConsumer take_line) {
  JsonParser parser;
  for (std::string_view line : absl::StrSplit(absl::StripSuffix(block, "\n"), '\n')) {
    line = absl::StripAsciiWhitespace(absl::StripPrefix(line, "\xEF\xBB\xBF"));
    const absl::Status fault = line.empty() ? absl::OkStatus() : parser.Parse(line, 0).status();
    WEIR_RETURN_IF_ERROR(
        fault.ok() ? take_line(line)
                   : take_line(kUnreadable +
                               absl::StrCat("the input's line cannot be read: ", fault.message())));
  }
  return absl::OkStatus();
}

// A bad line is one failed record, but a file that starts with mostly bad ones is another format.
absl::Status CheckStart(std::string_view block, std::string_view name) {
  int64_t balance = 0;
  std::string first;
  WEIR_RETURN_IF_ERROR(CheckLines(block, [&](std::string_view line) {
    if (first.empty()) first = line;
    if (!line.empty()) balance += line[0] == kUnreadable ? -1 : 1;
    return absl::OkStatus();
  }));
  if (balance >= 0 || first[0] != kUnreadable) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat(name, " does not have one JSON value on each line (", first.substr(1),
                   "). Lines end in LF or CRLF. For an array or for indented objects, name the "
                   "reader json; for text that is not UTF-8, "
                   "give reader_options such as {\"encoding\": \"utf-16\"}"));
}

}  // namespace

void Survey::AddPiece(int64_t records, int64_t begin, int64_t end) {
  if (records > 0) pieces.push_back({{total(), total() + records}, begin, end});
}

absl::Status ForEachBlock(const File& file, int64_t size,
                          absl::FunctionRef<absl::Status(int64_t, std::string_view)> take) {
  constexpr int64_t kMaxLineBytes = int64_t{256} << 20;
  std::string block;
  for (int64_t offset = 0, wanted = kPieceBytes; offset < size;) {
    block.resize(std::min(wanted, size - offset));
    WEIR_RETURN_IF_ERROR(file.ReadAt(offset, absl::MakeSpan(block)));
    const size_t whole = offset + std::ssize(block) == size ? block.size() : block.rfind('\n') + 1;
    if (whole > 0) {
      WEIR_RETURN_IF_ERROR(take(offset, std::string_view(block).substr(0, whole)));
      offset += static_cast<int64_t>(whole);
      wanted = kPieceBytes;
    } else if ((wanted *= 2) > kMaxLineBytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("the line at byte ", offset, " of ", file.path(),
                       " is longer than 256 MiB; put one record on each line"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Survey> SurveyLines(const File& file, std::string_view name) {
  Survey survey;
  WEIR_ASSIGN_OR_RETURN(const int64_t size, file.Size());
  WEIR_RETURN_IF_ERROR(ForEachBlock(file, size, [&](int64_t offset, std::string_view block) {
    survey.AddPiece(std::ranges::count(block, '\n') + (block.ends_with('\n') ? 0 : 1), offset,
                    offset + std::ssize(block));
    return offset == 0 ? CheckStart(block, name) : absl::OkStatus();
  }));
  return survey;
}

absl::Status ReadLines(const File& file, const InputPiece& piece, TextConsumer take_line) {
  std::string block(piece.end - piece.begin, '\0');
  WEIR_RETURN_IF_ERROR(file.ReadAt(piece.begin, absl::MakeSpan(block)));
  return CheckLines(block, take_line);
}

}  // namespace weir::ledger
