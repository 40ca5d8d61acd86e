#include "engine/pipeline/steps/query_template.h"

#include <cmath>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "engine/sql/syntax/syntax.h"
#include "engine/sql/syntax/tokens.h"
#include "serde/status.h"

namespace weir::pipeline {
namespace {

using Kind = sql::Lexeme::Kind;

absl::StatusOr<std::vector<sql::Lexeme>> Lex(std::string_view text) {
  std::vector<sql::Lexeme> lexemes;
  WEIR_RETURN_IF_ERROR(sql::Catch(text, [&] { lexemes = sql::Lex(text); }));
  return lexemes;
}

std::string Doubled(std::string_view text, std::string_view quote) {
  return absl::StrReplaceAll(text, {{quote, absl::StrCat(quote, quote)}});
}

std::string Quoted(std::string_view text) { return absl::StrCat("'", Doubled(text, "'"), "'"); }

std::string Literal(const Param& value) {
  if (value.kind() == Param::Kind::kText) return Quoted(value.text());
  if (value.kind() == Param::Kind::kNumber && !std::isfinite(*value.AsNumber())) {
    return absl::StrCat("CAST('", value.Json(), "' AS DOUBLE)");
  }
  if (value.is_scalar()) {
    const std::string text = value.kind() == Param::Kind::kNumber ? value.text() : value.Json();
    // Otherwise 1-${x} could start a comment.
    return text.starts_with('-') ? absl::StrCat("(", text, ")") : text;
  }
  std::vector<std::string> items;
  for (size_t i = 0; i < value.items().size(); ++i) {
    const std::string key = value.keys().empty() ? "" : Quoted(value.keys()[i]) + ": ";
    items.push_back(key + Literal(value.items()[i]));
  }
  const std::string joined = absl::StrJoin(items, ", ");
  return value.kind() == Param::Kind::kMap ? "{" + joined + "}" : "[" + joined + "]";
}

// What follows IN: a list in parentheses.
std::string Candidates(const Param& list) {
  if (list.items().empty()) return "(SELECT NULL WHERE false)";
  const std::string literal = Literal(list);
  return absl::StrCat("(", literal.substr(1, literal.size() - 2), ")");
}

class Filler {
 public:
  Filler(const std::vector<TemplatePart>& parts, const Param& scope)
      : parts_(parts), scope_(scope) {}

  absl::StatusOr<std::string> Fill() {
    // A placeholder is one symbol to the lexer, and plain text inside quotes or a comment.
    std::vector<size_t> places;
    for (const TemplatePart& part : parts_) {
      masked_ += part.text;
      places.push_back(masked_.size());
      if (part.reference.has_value()) masked_ += '?';
    }
    WEIR_ASSIGN_OR_RETURN(lexemes_, Lex(masked_));
    std::string text;
    size_t lexeme = 0;
    for (size_t i = 0; i < parts_.size(); ++i) {
      text += parts_[i].text;
      if (!parts_[i].reference.has_value()) continue;
      while (lexeme < lexemes_.size() && lexemes_[lexeme].span.end <= places[i]) ++lexeme;
      const bool in_comment = lexeme == lexemes_.size() || lexemes_[lexeme].span.begin > places[i];
      if (in_comment) continue;
      WEIR_ASSIGN_OR_RETURN(const std::string filled, Spell(*parts_[i].reference, lexeme));
      text += filled;
    }
    return text;
  }

 private:
  std::string Word(size_t lexeme) const {
    if (lexeme >= lexemes_.size()) return "";
    const sql::Span span = lexemes_[lexeme].span;
    return absl::AsciiStrToLower(masked_.substr(span.begin, span.end - span.begin));
  }

  absl::StatusOr<std::string> Spell(const std::string& reference, size_t lexeme) const {
    const Kind kind = lexemes_[lexeme].kind;
    if (kind != Kind::kSymbol) {
      WEIR_ASSIGN_OR_RETURN(const std::string text, LookUpText(scope_, reference));
      if (kind == Kind::kEscapedString) return absl::Utf8SafeCEscape(text);
      return Doubled(text, kind == Kind::kQuotedName ? "\"" : "'");
    }
    const sql::Span span = lexemes_[lexeme].span;
    if (lexeme > 0 && lexemes_[lexeme - 1].kind == Kind::kWord &&
        lexemes_[lexeme - 1].span.end == span.begin) {
      return absl::InvalidArgumentError(
          absl::StrCat("${", reference, "} is a value, and cannot be part of the word ",
                       Word(lexeme - 1), "; put the whole name in double quotes"));
    }
    WEIR_ASSIGN_OR_RETURN(const Param value, LookUp(scope_, reference));
    if (value.kind() == Param::Kind::kList && Word(lexeme - 1) == "in") return Candidates(value);
    if (value.kind() == Param::Kind::kList && Word(lexeme - 2) == "in" && Word(lexeme - 1) == "(" &&
        Word(lexeme + 1) == ")") {
      const std::string candidates = Candidates(value);
      return candidates.substr(1, candidates.size() - 2);
    }
    return absl::StrCat(" ", Literal(value), " ");
  }

  const std::vector<TemplatePart>& parts_;
  const Param& scope_;
  std::string masked_;
  std::vector<sql::Lexeme> lexemes_;
};

}  // namespace

absl::StatusOr<FilledQuery> FillQuery(std::string_view text, const Param& scope) {
  FilledQuery query;
  WEIR_ASSIGN_OR_RETURN(const std::vector<TemplatePart> parts, SplitTemplate(text));
  WEIR_ASSIGN_OR_RETURN(query.text, Filler(parts, scope).Fill());
  WEIR_ASSIGN_OR_RETURN(const std::vector<sql::Lexeme> lexemes, Lex(query.text));
  std::string before;
  for (const auto& [kind, span] : lexemes) {
    const std::string word = query.text.substr(span.begin, span.end - span.begin);
    absl::StrAppend(&query.canonical, word, " ");
    if (word == "(" && sql::IsClock(before)) query.clock = before + "()";
    before =
        absl::AsciiStrToLower(kind == Kind::kQuotedName ? word.substr(1, word.size() - 2) : word);
    if (before.starts_with("current_") && sql::IsClock(before)) query.clock = before;
  }
  return query;
}

}  // namespace weir::pipeline
