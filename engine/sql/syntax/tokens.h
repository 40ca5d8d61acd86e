#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/sql/syntax/error.h"

namespace weir::sql {

struct Lexeme {
  enum class Kind : uint8_t { kEnd, kWord, kQuotedName, kNumber, kString, kEscapedString, kSymbol };

  Kind kind;
  Span span;
};

// Defined in lexer.l.
std::vector<Lexeme> Lex(std::string_view text);

struct Token {
  int kind;  // One of the grammar's.
  Span span;
  std::string text;  // Without its quotes.
};

// Ends with the grammar's end token.
std::vector<Token> Tokenize(std::string_view text);

// The grammar's keywords, in upper case.
std::vector<std::string_view> Keywords();

}  // namespace weir::sql
