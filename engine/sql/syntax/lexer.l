/* Cuts a script into lexemes. tokens.cc decides which words are keywords. */

%option reentrant noyywrap nounput noinput nodefault never-interactive 8bit warn
%option prefix="weir_sql_"

%top{
#include <climits>
#include <memory>

#include "engine/sql/syntax/tokens.h"

using Kind = weir::sql::Lexeme::Kind;

#define YY_DECL static Kind NextLexeme(yyscan_t yyscanner, weir::sql::Span& span)
#define YY_USER_ACTION                          \
  if (YY_START == INITIAL) span.begin = span.end; \
  span.end += yyleng;
}

%x COMMENT

DIGITS   [0-9]+(_[0-9]+)*
NUMBER   ({DIGITS}(\.{DIGITS}?)?|\.{DIGITS})([eE][-+]?[0-9]+)?
LETTER   [A-Za-z_\x80-\xff]
SYMBOL   "::"|":="|"=>"|"<="|">="|"<>"|"!="|"=="|"||"|"//"|"**"|"<<"|">>"|"!~"|"->"|"->>"

%%

%{
  int comments = 0;
%}

[ \t\r\n\f\v]+|"--"[^\n]*  {}
"/*"                     { comments = 1; BEGIN(COMMENT); }
<COMMENT>"/*"            { ++comments; }
<COMMENT>"*/"            { if (--comments == 0) BEGIN(INITIAL); }
<COMMENT>[^*/]+|.        {}
<COMMENT><<EOF>>         { weir::sql::Fail(span, "this comment is never closed"); }

{NUMBER}                 { return Kind::kNumber; }
0[xXbB][0-9a-fA-F]+      { weir::sql::Unsupported(span, "a hexadecimal or binary number"); }
'([^']|'')*'             { return Kind::kString; }
[eE]'([^'\\]|''|\\(.|\n))*'  { return Kind::kEscapedString; }
\"([^"]|\"\")*\"         { return Kind::kQuotedName; }
['"]                     { weir::sql::Fail(span, "this quote is never closed"); }
{LETTER}({LETTER}|[0-9$])*  { return Kind::kWord; }
{SYMBOL}|.               { return Kind::kSymbol; }
<<EOF>>                  { return Kind::kEnd; }

%%

std::vector<weir::sql::Lexeme> weir::sql::Lex(std::string_view text) {
  if (text.size() > INT_MAX / 2) Fail({}, "the query is longer than 1 GiB");
  const size_t start = text.starts_with("\xef\xbb\xbf") ? 3 : 0;
  yyscan_t scanner = nullptr;
  yylex_init(&scanner);
  const std::unique_ptr<void, int (*)(void*)> owner(scanner, yylex_destroy);
  yy_scan_bytes(text.data() + start, static_cast<int>(text.size() - start), scanner);
  std::vector<Lexeme> lexemes;
  Span span = {start, start};
  for (Kind kind; (kind = NextLexeme(scanner, span)) != Kind::kEnd;) lexemes.push_back({kind, span});
  return lexemes;
}
