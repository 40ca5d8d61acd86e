#include "engine/sql/syntax/tokens.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "engine/sql/syntax/grammar.h"
#include "engine/sql/syntax/unicode.h"

namespace weir::sql {
namespace {

using T = Grammar::token;
constexpr int kUnsupported = -1;

// Words that make one token. Many are keywords only in their place, and can name a column anywhere
// else. In each field a bar parts alternatives, and ' and 0 stand for any string and any number.
struct Phrase {
  std::string_view words;
  int token;
  std::string_view after = {};   // What must come before it. A script starts after a semicolon.
  std::string_view before = {};  // What must follow it.
  std::string_view advice = {};
};

// The first that fits is taken.
constexpr Phrase kPhrases[] = {
    {.words = "CREATE|DROP|ALTER|INSERT|UPDATE|DELETE|MERGE|TRUNCATE",
     .token = kUnsupported,
     .after = ";",
     .advice = "tables are files, which COPY (query) TO 'path' writes"},
    {"SET|PRAGMA|BEGIN|COMMIT|ROLLBACK|ATTACH|INSTALL|LOAD|USE|CALL|PREPARE|SHOW|SUMMARIZE",
     kUnsupported, ";"},
    {"WITH RECURSIVE|GROUPING SETS|PIVOT|UNPIVOT|TABLESAMPLE|USING SAMPLE|COLLATE|AT TIME ZONE|"
     "WITHIN GROUP|IGNORE NULLS|RESPECT NULLS|FETCH FIRST|FETCH NEXT|WITH ORDINALITY|INTO|"
     "ASOF JOIN|ASOF LEFT JOIN|POSITIONAL JOIN|EXCEPT ALL|INTERSECT ALL|EXCLUDE CURRENT ROW|"
     "EXCLUDE GROUP|EXCLUDE TIES|EXCLUDE NO OTHERS",
     kUnsupported},
    {"ROLLUP|CUBE|GROUPING", kUnsupported, "", "("},
    {"COLUMNS", kUnsupported, "SELECT|,|(|BY|WHERE", "("},
    {.words = "->|->>|LAMBDA",
     .token = kUnsupported,
     .advice = "there are no lambdas or JSON operators"},
    {.words = "?|$", .token = kUnsupported, .advice = "a query has no parameters"},

    {"DOUBLE PRECISION|CHARACTER VARYING|TIMESTAMP WITH TIME ZONE|TIMESTAMP WITHOUT TIME ZONE|"
     "TIME WITH TIME ZONE|TIME WITHOUT TIME ZONE",
     T::IDENTIFIER},
    {"MATERIALIZED|NOT MATERIALIZED", T::MATERIALIZED, "AS", "("},
    {"COPY", T::COPY, ";|EXPLAIN|ANALYZE"},
    {"EXPLAIN", T::EXPLAIN, ";"},
    {"ANALYZE|ANALYSE", T::ANALYZE, "EXPLAIN"},
    {"NOT", T::NOT_INFIX, "", "IN|LIKE|ILIKE|BETWEEN|SIMILAR"},
    {"LEFT|RIGHT", T::IDENTIFIER, "", "("},
    {"EXISTS", T::EXISTS, "", "("},
    {"EXTRACT", T::EXTRACT, "", "("},
    {"POSITION", T::POSITION, "", "("},
    {"SUBSTRING", T::SUBSTRING, "", "("},
    {"TRIM", T::TRIM, "", "("},
    {"VALUES", T::VALUES, "", "("},
    {"FILTER", T::FILTER, ")", "("},
    {"OVER", T::OVER, ")"},
    {"ESCAPE", T::ESCAPE, "", "'"},
    {"INTERVAL", T::INTERVAL, "", "'|0|("},
    {"BY NAME", T::BY_NAME, "UNION|ALL|DISTINCT"},
    {"ROWS|RANGE|GROUPS", T::FRAME_UNIT},
    {"YEAR|YEARS|QUARTER|QUARTERS|MONTH|MONTHS|WEEK|WEEKS|DAY|DAYS|HOUR|HOURS|MINUTE|MINUTES|"
     "SECOND|"
     "SECONDS|MILLISECOND|MILLISECONDS|MICROSECOND|MICROSECONDS|DECADE|DECADES|CENTURY|CENTURIES",
     T::TIME_UNIT},

    {"ALL", T::ALL},
    {"AND", T::AND},
    {"ANTI", T::ANTI},
    {"ANY|SOME", T::ANY},
    {"ARRAY", T::ARRAY},
    {"AS", T::AS},
    {"ASC", T::ASC},
    {"BETWEEN", T::BETWEEN},
    {"BOTH|LEADING|TRAILING", T::TRIM_SIDE},
    {"CASE", T::CASE},
    {"CAST|TRY_CAST", T::CAST},
    {"CROSS", T::CROSS},
    {"DESC", T::DESC},
    {"DESCRIBE", T::DESCRIBE},
    {"DISTINCT", T::DISTINCT},
    {"ELSE", T::ELSE},
    {"END", T::END},
    {"EXCEPT", T::EXCEPT},
    {"FOR", T::FOR},
    {"FROM", T::FROM},
    {"FULL OUTER|FULL", T::FULL},
    {"GROUP BY", T::GROUP_BY},
    {"HAVING", T::HAVING},
    {"IN", T::IN},
    {"INNER", T::INNER},
    {"INTERSECT", T::INTERSECT},
    {"IS", T::IS},
    {"ISNULL|NOTNULL", T::NULL_TEST},
    {"JOIN", T::JOIN},
    {"LATERAL", T::LATERAL},
    {"LEFT OUTER|LEFT", T::LEFT},
    {"LIKE|ILIKE", T::LIKE},
    {"LIMIT", T::LIMIT},
    {"NATURAL", T::NATURAL},
    {"NOT", T::NOT},
    {"NULL", T::NULL_VALUE},
    {"NULLS FIRST", T::NULLS_FIRST},
    {"NULLS LAST", T::NULLS_LAST},
    {"OFFSET", T::OFFSET},
    {"ON", T::ON},
    {"OR", T::OR},
    {"ORDER BY", T::ORDER_BY},
    {"PARTITION BY", T::PARTITION_BY},
    {"QUALIFY", T::QUALIFY},
    {"RIGHT OUTER|RIGHT", T::RIGHT},
    {"SELECT", T::SELECT},
    {"SEMI", T::SEMI},
    {"SIMILAR TO", T::SIMILAR_TO},
    {"THEN", T::THEN},
    {"TO", T::TO},
    {"TRUE|FALSE", T::TRUTH},
    {"UNION", T::UNION},
    {"USING", T::USING},
    {"WHEN", T::WHEN},
    {"WHERE", T::WHERE},
    {"WINDOW", T::WINDOW},
    {"WITH", T::WITH},
    {"GROUP|ORDER|BY|OUTER|TABLE", T::RESERVED},

    {"<|>|<=|>=|<>|!=|==", T::COMPARISON},
    {"!~", T::NOT_MATCHES},
    {"&|<<|>>", T::OTHER_OPERATOR},
    {"/|//|%", T::DIVIDE},
    {"^|**", T::POWER},
    {"::", T::DOUBLE_COLON},
    {":=|=>", T::ARROW},
};

struct Candidate {
  std::vector<std::string_view> words;
  const Phrase* phrase;
};

// By first word.
const absl::flat_hash_map<std::string_view, std::vector<Candidate>>& Candidates() {
  static const auto* const candidates = [] {
    auto* map = new absl::flat_hash_map<std::string_view, std::vector<Candidate>>;
    for (const Phrase& phrase : kPhrases) {
      for (const std::string_view alternative : absl::StrSplit(phrase.words, '|')) {
        const std::vector<std::string_view> words = absl::StrSplit(alternative, ' ');
        (*map)[words[0]].push_back({words, &phrase});
      }
    }
    return map;
  }();
  return *candidates;
}

std::string Unquote(std::string_view quoted) {
  const std::string_view quote = quoted.substr(0, 1);
  return absl::StrReplaceAll(quoted.substr(1, quoted.size() - 2),
                             {{absl::StrCat(quote, quote), quote}});
}

class Tokenizer {
 public:
  explicit Tokenizer(std::string_view text) : text_(text), lexemes_(Lex(text)) {}

  std::vector<Token> Run() && {
    while (at_ < lexemes_.size()) {
      if (!TakePhrase()) tokens_.push_back(Plain(lexemes_[at_++]));
    }
    const size_t end = lexemes_.empty() ? 0 : lexemes_.back().span.end;
    tokens_.push_back({T::YYEOF, {end, end}, ""});
    return std::move(tokens_);
  }

 private:
  std::string_view Text(Span span) const { return text_.substr(span.begin, span.end - span.begin); }

  // What a Phrase would call that lexeme.
  std::string_view Symbol(size_t index) const {
    if (index >= lexemes_.size()) return ";";
    const auto [kind, span] = lexemes_[index];
    if (kind == Lexeme::Kind::kString || kind == Lexeme::Kind::kEscapedString) return "'";
    return kind == Lexeme::Kind::kNumber ? "0" : Text(span);
  }

  bool IsOneOf(size_t index, std::string_view alternatives) const {
    if (alternatives.empty()) return true;
    for (const std::string_view word : absl::StrSplit(alternatives, '|')) {
      if (absl::EqualsIgnoreCase(word, Symbol(index))) return true;
    }
    return false;
  }

  bool Fits(const Candidate& candidate) const {
    const Phrase& phrase = *candidate.phrase;
    for (size_t i = 1; i < candidate.words.size(); ++i) {
      if (!IsOneOf(at_ + i, candidate.words[i])) return false;
    }
    // Any word may name a field, or be an alias.
    const bool names = lexemes_[at_].kind == Lexeme::Kind::kWord && !tokens_.empty() &&
                       (tokens_.back().kind == '.' || tokens_.back().kind == T::AS);
    if (names && phrase.token != T::IDENTIFIER && phrase.token != T::MATERIALIZED) return false;
    return IsOneOf(at_ - 1, phrase.after) && IsOneOf(at_ + candidate.words.size(), phrase.before);
  }

  bool TakePhrase() {
    const auto found = Candidates().find(absl::AsciiStrToUpper(Symbol(at_)));
    if (found == Candidates().end()) return false;
    for (const Candidate& candidate : found->second) {
      if (!Fits(candidate)) continue;
      Token token = {candidate.phrase->token, lexemes_[at_].span, ""};
      for (size_t i = 0; i < candidate.words.size(); ++i, ++at_) {
        absl::StrAppend(&token.text, i > 0 ? " " : "", Symbol(at_));
        token.span.end = lexemes_[at_].span.end;
      }
      if (token.kind == kUnsupported) {
        Unsupported(token.span, absl::AsciiStrToUpper(token.text), candidate.phrase->advice);
      }
      tokens_.push_back(std::move(token));
      return true;
    }
    return false;
  }

  Token Plain(Lexeme lexeme) const {
    const Span span = lexeme.span;
    const std::string_view text = Text(span);
    switch (lexeme.kind) {
      case Lexeme::Kind::kWord:
        return {T::IDENTIFIER, span, std::string(text)};
      case Lexeme::Kind::kQuotedName:
        if (text.size() == 2) Fail(span, "a name cannot be empty; a string takes single quotes");
        return {T::IDENTIFIER, span, Unquote(text)};
      case Lexeme::Kind::kNumber:
        return {T::NUMBER, span, absl::StrReplaceAll(text, {{"_", ""}})};
      case Lexeme::Kind::kString:
        return {T::STRING, span, Unquote(text)};
      case Lexeme::Kind::kEscapedString: {
        std::string value;
        if (!absl::CUnescape(Unquote(text.substr(1)), &value) ||
            ValidPrefix(value) < value.size()) {
          Fail(span, "this string has an escape that is unknown, or is not UTF-8");
        }
        return {T::STRING, span, value};
      }
      default:
        if (text[0] == '`') Fail(span, "syntax error at `; a name takes double quotes");
        if (text[0] == '|') return {T::OTHER_OPERATOR, span, std::string(text)};
        return {text[0] == '\0' ? int{T::YYUNDEF} : int{text[0]}, span, std::string(text)};
    }
  }

  const std::string_view text_;
  const std::vector<Lexeme> lexemes_;
  size_t at_ = 0;
  std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> Tokenize(std::string_view text) {
  if (const size_t valid = ValidPrefix(text); valid < text.size()) {
    Fail({valid, valid + 1}, "the query is not UTF-8");
  }
  return Tokenizer(text).Run();
}

std::vector<std::string_view> Keywords() {
  std::vector<std::string_view> keywords;
  for (const Phrase& phrase : kPhrases) {
    if (phrase.token == kUnsupported || phrase.token == T::IDENTIFIER ||
        phrase.token == T::TIME_UNIT) {
      continue;
    }
    for (const std::string_view word : absl::StrSplit(phrase.words, absl::ByAnyChar("| "))) {
      keywords.push_back(word);
    }
  }
  return keywords;
}

}  // namespace weir::sql
