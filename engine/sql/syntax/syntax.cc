#include "engine/sql/syntax/syntax.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace weir::sql {

void FailTooDeep(Span span) {
  Fail(span, absl::StrCat("the query is nested more than ", kMaxNesting, " levels deep"));
}

std::string Lower(const Name& name) { return absl::AsciiStrToLower(name.text); }

void FailUnknown(const Name& name, std::string_view kind,
                 const std::vector<std::string_view>& candidates, std::string_view advice) {
  std::string hint = DidYouMean(name.text, candidates);
  if (hint.empty() && !advice.empty()) hint = absl::StrCat("; ", advice);
  throw QueryError(name.span,
                   absl::NotFoundError(absl::StrCat("there is no ", kind, " ", name.text, hint)));
}

bool IsClock(std::string_view function) { return std::ranges::contains(kClocks, function); }

}  // namespace weir::sql
