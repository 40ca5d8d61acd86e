#pragma once

// DuckDB names a column that has no alias by printing its expression. These follow its rules.

#include <string>
#include <string_view>

#include "engine/sql/syntax/syntax.h"

namespace weir::sql {

// In double quotes, unless it is a plain word and no keyword.
std::string QuoteName(std::string_view name);
std::string QuoteString(std::string_view text);
std::string SpellNumber(std::string_view digits);

// With commas between them.
void SpellList(const Exprs& values, Spelling& out);
// `function` is spelt already.
Spelling SpellCall(std::string function, const Exprs& arguments, const CallClauses& clauses);

}  // namespace weir::sql
