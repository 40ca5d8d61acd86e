#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "engine/sql/syntax/grammar.h"
#include "engine/sql/syntax/syntax.h"
#include "engine/sql/syntax/tokens.h"
#include "engine/sql/syntax/unicode.h"

namespace weir::sql {

using T = Grammar::token;

// Feeds the grammar its tokens.
class Parser {
 public:
  explicit Parser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

  int Next(Grammar::value_type& value, Span& span) {
    const Token& token = tokens_[taken_++];
    span = token.span;
    switch (token.kind) {
      case T::IDENTIFIER:
      case T::STRING:
      case T::NUMBER:
      case T::FRAME_UNIT:
      case T::TIME_UNIT:
      case T::TRIM_SIDE:
      case T::TRUTH:
      case T::CAST:
      case T::LIKE:
      case T::NULL_TEST:
      case T::COMPARISON:
      case T::OTHER_OPERATOR:
      case T::DIVIDE:
      case T::POWER:
        value.emplace<Name>(Name{token.text, span});
        break;
      case '(':
        if (++open_ > kMaxNesting) FailTooDeep(span);
        break;
      case ')':
        --open_;
        break;
      default:
        break;
    }
    return token.kind;
  }

  // `expected` is empty if many tokens would do.
  [[noreturn]] void FailAtToken(const std::vector<std::string>& expected, bool takes_name) const {
    const Token& token = tokens_[taken_ - 1];
    const std::string shown = Shorten(Printable(token.text), 40);
    std::string message =
        absl::StrCat("syntax error at ", token.kind == T::YYEOF    ? "the end of the query"
                                         : token.kind == T::STRING ? "'" + shown + "'"
                                                                   : shown);
    // A misspelt keyword often passes for an alias, and then the next token is the one refused.
    for (size_t back = 1; back <= std::min<size_t>(taken_, 2); ++back) {
      const Token& word = tokens_[taken_ - back];
      if (word.kind != T::IDENTIFIER || word.text.size() < 4) continue;
      const std::vector<std::string_view> keywords = Keywords();
      if (std::ranges::contains(keywords, absl::AsciiStrToUpper(word.text))) continue;
      const std::string hint = DidYouMean(word.text, keywords);
      if (!hint.empty()) Fail(word.span, absl::StrCat("syntax error at ", word.text, hint));
    }
    if (!expected.empty())
      absl::StrAppend(&message, ": expected ", absl::StrJoin(expected, " or "));
    if (takes_name && token.kind != T::STRING && absl::ascii_isalpha(token.text[0])) {
      absl::StrAppend(&message, "; if this keyword is a name, write \"", shown, "\"");
    }
    Fail(token.span, message);
  }

 private:
  const std::vector<Token> tokens_;
  size_t taken_ = 0;
  int open_ = 0;
};

int yylex(Grammar::value_type* value, Span* span, Parser& parser) {
  return parser.Next(*value, *span);
}

void Grammar::error(const Span& span, const std::string& message) { Fail(span, message); }

void Grammar::report_syntax_error(const context& where) const {
  constexpr size_t kMostListed = 4;
  std::array<symbol_kind_type, YYNTOKENS> kinds;
  const int count = where.expected_tokens(kinds.data(), kinds.size());
  std::vector<std::string> expected;
  bool takes_name = false;
  for (const symbol_kind_type kind : std::span(kinds).first(count)) {
    takes_name |= kind == symbol_kind::S_IDENTIFIER;
    // These two are names as well.
    if (takes_name && (kind == symbol_kind::S_FRAME_UNIT || kind == symbol_kind::S_TIME_UNIT)) {
      continue;
    }
    expected.emplace_back(kind == symbol_kind::S_YYEOF ? "the end" : symbol_name(kind));
  }
  if (expected.size() > kMostListed) expected.clear();
  parser.FailAtToken(expected, takes_name);
}

std::shared_ptr<const Script> Parse(std::string text) {
  const auto script = std::make_shared<Script>(Script{.text = std::move(text)});
  Parser parser(Tokenize(script->text));
  Builder builder(*script);
  Grammar(parser, builder).parse();
  return script;
}

TypeRef ParseType(std::string text) {
  Script script = {.text = std::move(text)};
  std::vector<Token> tokens = Tokenize(script.text);
  tokens.insert(tokens.begin(), {T::START_TYPE, {}, ""});
  Parser parser(std::move(tokens));
  Builder builder(script);
  Grammar(parser, builder).parse();
  return builder.lone_type();
}

}  // namespace weir::sql
