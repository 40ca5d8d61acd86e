#include "engine/ledger/journal.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "engine/ledger/json.h"
#include "engine/ledger/readers.h"
#include "serde/status.h"

namespace weir::ledger {
namespace {

// So many ids are sorted at a time. Results come nearly in order, so a window has few blocks.
constexpr int64_t kWindowIds = 1 << 18;

struct Extent {
  int64_t offset = 0;
  int64_t size = 0;
};

struct Entry : Extent {
  int64_t id = 0;
};

// `take` also gets the whole line, with its line feed.
absl::Status ForEachResult(std::string_view lines,
                           absl::FunctionRef<void(const Result&, std::string_view)> take) {
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n') + 1);
    const size_t space = line.find(' ');
    Result result;
    if (space == std::string_view::npos || !absl::SimpleAtoi(line.substr(0, space), &result.id)) {
      return absl::DataLossError(
          "the job's stored results are damaged; start again with clean_start=true and overwrite "
          "in the metadata");
    }
    result.json = line.substr(space + 1, line.size() - space - 2);
    take(result, line);
    lines.remove_prefix(line.size());
  }
  return absl::OkStatus();
}

absl::Status AppendExtent(const File& file, Extent extent, std::string& text) {
  const size_t start = text.size();
  text.resize(start + extent.size);
  return file.ReadAt(extent.offset, absl::MakeSpan(text).subspan(start));
}

absl::StatusOr<std::vector<Entry>> SortWindow(const File& journal, int64_t window,
                                              const std::vector<Extent>& blocks) {
  std::vector<Entry> entries;
  std::string text;
  for (const Extent& block : blocks) {
    text.clear();
    WEIR_RETURN_IF_ERROR(AppendExtent(journal, block, text));
    WEIR_RETURN_IF_ERROR(ForEachResult(text, [&](const Result& result, std::string_view line) {
      if (result.id / kWindowIds != window) return;
      entries.push_back(
          {{block.offset + (line.data() - text.data()), std::ssize(line)}, result.id});
    }));
  }
  std::ranges::sort(entries, {}, &Entry::id);
  return entries;
}

}  // namespace

std::string JournalLines(absl::Span<const Result> results) {
  std::string lines;
  for (const Result& result : results) {
    absl::StrAppend(&lines, result.id, " ");
    AppendOnOneLine(result.json, lines);
    lines += '\n';
  }
  return lines;
}

absl::Status ReadJournalInOrder(const File& journal, int64_t size,
                                absl::FunctionRef<absl::Status(absl::Span<const Result>)> take) {
  std::map<int64_t, std::vector<Extent>> windows;
  WEIR_RETURN_IF_ERROR(ForEachBlock(journal, size, [&](int64_t offset, std::string_view block) {
    return ForEachResult(block, [&](const Result& result, std::string_view) {
      std::vector<Extent>& blocks = windows[result.id / kWindowIds];
      if (blocks.empty() || blocks.back().offset != offset) {
        blocks.push_back({offset, std::ssize(block)});
      }
    });
  }));
  for (const auto& [window, blocks] : windows) {
    WEIR_ASSIGN_OR_RETURN(const std::vector<Entry> entries, SortWindow(journal, window, blocks));
    for (auto entry = entries.begin(); entry != entries.end();) {
      std::string text;
      while (entry != entries.end() && std::ssize(text) < kPieceBytes) {
        Extent run = *entry++;
        while (entry != entries.end() && entry->offset == run.offset + run.size &&
               run.size < kPieceBytes) {
          run.size += entry++->size;
        }
        WEIR_RETURN_IF_ERROR(AppendExtent(journal, run, text));
      }
      std::vector<Result> results;
      WEIR_RETURN_IF_ERROR(ForEachResult(
          text, [&](const Result& result, std::string_view) { results.push_back(result); }));
      WEIR_RETURN_IF_ERROR(take(results));
    }
  }
  return absl::OkStatus();
}

}  // namespace weir::ledger
