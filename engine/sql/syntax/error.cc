#include "engine/sql/syntax/error.h"

#include <algorithm>

#include "absl/strings/cord.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "engine/plan/nearest_name.h"
#include "engine/sql/syntax/secrets.h"
#include "engine/sql/syntax/unicode.h"

namespace weir::sql {
namespace {

constexpr size_t kContextBytes = 60;
constexpr std::string_view kTypesPayload = "weir/sql-types";

std::string Shown(std::string_view text) {
  return Printable(absl::StrReplaceAll(text, {{"\t", " "}, {"\r", ""}}));
}

std::string Excerpt(std::string_view text, Span span) {
  const size_t line_begin = text.substr(0, span.begin).rfind('\n') + 1;
  const size_t line_end = std::min(text.find('\n', span.begin), text.size());
  const auto whole_character = [&](size_t at) {
    while (at < line_end && (text[at] & 0xc0) == 0x80) ++at;
    return at;
  };
  const size_t begin = std::min(
      span.begin, whole_character(span.begin - std::min(span.begin - line_begin, kContextBytes)));
  const size_t end = whole_character(std::min(line_end, span.begin + kContextBytes));
  const std::string before =
      absl::StrCat("line ", 1 + std::ranges::count(text.substr(0, span.begin), '\n'), ": ",
                   begin > line_begin ? "..." : "", Shown(text.substr(begin, span.begin - begin)));
  const size_t carets =
      DisplayWidth(Shown(text.substr(span.begin, std::min(span.end, end) - span.begin)));
  return absl::StrCat("\n", before, Shown(text.substr(span.begin, end - span.begin)),
                      end < line_end ? "...\n" : "\n", std::string(DisplayWidth(before), ' '),
                      std::string(std::max<size_t>(carets, 1), '^'));
}

}  // namespace

void Fail(Span span, std::string_view message) {
  throw QueryError(span, absl::InvalidArgumentError(message));
}

void Unsupported(Span span, std::string_view what, std::string_view advice) {
  throw QueryError(span, absl::UnimplementedError(absl::StrCat(
                             what, " is not supported", advice.empty() ? "" : "; ", advice)));
}

void FailOverTypes(Span span, absl::Status error) {
  error.SetPayload(kTypesPayload, absl::Cord());
  throw QueryError(span, std::move(error));
}

bool IsAboutTypes(const absl::Status& error) { return error.GetPayload(kTypesPayload).has_value(); }

absl::Status Catch(std::string_view text, absl::FunctionRef<void()> body) {
  try {
    body();
    return absl::OkStatus();
  } catch (const QueryError& error) {
    if (error.span.end == 0) return error.status;
    absl::Status placed(error.status.code(),
                        absl::StrCat(error.status.message(), Excerpt(Conceal(text), error.span)));
    error.status.ForEachPayload(
        [&](std::string_view key, const absl::Cord& value) { placed.SetPayload(key, value); });
    return placed;
  }
}

std::string DidYouMean(std::string_view name, const std::vector<std::string_view>& candidates) {
  const std::string_view nearest = NearestName(name, candidates);
  return nearest.empty() ? "" : absl::StrCat("; did you mean ", Printable(nearest), "?");
}

}  // namespace weir::sql
