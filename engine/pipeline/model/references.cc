// The ${references} in a pipeline's text.

#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "engine/pipeline/model/param.h"
#include "engine/pipeline/model/problems.h"
#include "engine/sql/syntax/secrets.h"
#include "serde/status.h"

namespace weir {
namespace {

absl::StatusOr<Param> LookUpVariable(std::string_view reference) {
  const size_t cut = reference.find(":-");
  const std::string name(reference.substr(0, cut));
  const char* value = std::getenv(name.c_str());
  if (cut != std::string_view::npos && (value == nullptr || *value == '\0')) {
    reference.remove_prefix(cut + 2);
  } else if (value != nullptr) {
    reference = value;
    sql::NoteSecret(value);
  } else {
    return absl::InvalidArgumentError(absl::StrCat("the environment variable ", name,
                                                   " is not set; set it, or write ${env.", name,
                                                   ":-DEFAULT}"));
  }
  const Param word = Param::FromWord(std::string(reference));
  return word.kind() == Param::Kind::kNull ? Param(std::string(reference)) : word;
}

absl::StatusOr<Param> ExpandText(const std::string& text, const Param& scope) {
  WEIR_ASSIGN_OR_RETURN(const std::vector<TemplatePart> parts, SplitTemplate(text));
  if (parts.size() == 1 && parts[0].text.empty() && parts[0].reference.has_value()) {
    return LookUp(scope, *parts[0].reference);
  }
  std::string expanded;
  for (const auto& [before, reference] : parts) {
    expanded += before;
    if (!reference.has_value()) continue;
    WEIR_ASSIGN_OR_RETURN(const std::string value, LookUpText(scope, *reference));
    expanded += value;
  }
  return Param(std::move(expanded));
}

}  // namespace

absl::StatusOr<std::vector<TemplatePart>> SplitTemplate(std::string_view text) {
  std::vector<TemplatePart> parts(1);
  for (size_t open; (open = text.find("${")) != std::string_view::npos;) {
    parts.back().text += text.substr(0, open);
    if (open > 0 && text[open - 1] == '$') {
      parts.back().text += '{';
      text.remove_prefix(open + 2);
      continue;
    }
    const size_t close = text.find('}', open);
    if (close == std::string_view::npos) {
      return absl::InvalidArgumentError("a ${ is never closed; write $${ for the two characters");
    }
    parts.back().reference = absl::StripAsciiWhitespace(text.substr(open + 2, close - open - 2));
    parts.emplace_back();
    text.remove_prefix(close + 1);
  }
  parts.back().text += text;
  if (parts.size() > 1 && parts.back().text.empty()) parts.pop_back();
  return parts;
}

absl::StatusOr<Param> LookUp(const Param& scope, std::string_view reference) {
  if (absl::ConsumePrefix(&reference, "env.")) return LookUpVariable(reference);
  const Param* value = &scope;
  for (const std::string_view key : absl::StrSplit(reference, '.')) {
    const Param* inner = value->Find(key);
    if (inner == nullptr) {
      return absl::InvalidArgumentError(absl::StrCat(
          "${", reference,
          "}: ", pipeline::Unknown(value == &scope ? "parameter" : "key", key, value->keys())));
    }
    value = inner;
  }
  return *value;
}

absl::StatusOr<std::string> LookUpText(const Param& scope, std::string_view reference) {
  WEIR_ASSIGN_OR_RETURN(const Param value, LookUp(scope, reference));
  absl::StatusOr<std::string> text = value.AsText();
  if (!text.ok()) return Annotate(text.status(), absl::StrCat("${", reference, "} inside a text"));
  return text;
}

absl::StatusOr<Param> Expand(const Param& value, const Param& scope) {
  Param expanded;
  if (value.kind() == Param::Kind::kText) {
    WEIR_ASSIGN_OR_RETURN(expanded, ExpandText(value.text(), scope));
  } else if (value.is_scalar()) {
    return value;
  } else {
    std::vector<Param> items;
    for (const Param& item : value.items()) {
      WEIR_ASSIGN_OR_RETURN(items.emplace_back(), Expand(item, scope));
    }
    expanded = value.kind() == Param::Kind::kList ? Param::List(std::move(items))
                                                  : Param::Map(value.keys(), std::move(items));
  }
  expanded.line = value.line;
  return expanded;
}

}  // namespace weir
