#include "engine/sql/syntax/spelling.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"

namespace weir::sql {
namespace {

// Words that DuckDB quotes and that are likely names of a column or a function.
constexpr std::string_view kQuotedWords =
    "access action admin after aggregate all array at attribute before begin bigint binary bit "
    "boolean cache call case century char character check class close cluster column columns "
    "comment comments commit configuration connection content conversion copy cost csv current "
    "cycle data database day days decade decimal default delete depends desc document domain "
    "double "
    "encoding end error event export extension external extract family filter first float force "
    "forward from full function global group groups handler header hold hour hours identity if "
    "import index input insert int integer interval json key label language large last left level "
    "limit load local location lock map mapping match method microsecond microseconds millennium "
    "millisecond milliseconds minute minutes mode month months move name names national new next "
    "no none null nullif numeric object off offset old operator option options order out over "
    "owner "
    "partition password percent plans policy position precision primary prior program publication "
    "quarter quote range read real ref release repeatable replace reset returns right role row "
    "rows "
    "rule sample schema scope search second seconds secret select sequence server session set "
    "share "
    "show simple snapshot source sql start statement statistics storage struct subscription "
    "substring system table tables target temp template text time timestamp to transaction trigger "
    "trim type types unique unknown update user valid value values variable version view week "
    "weeks "
    "when where window work write xml year years yes zone";

bool NeedsQuotes(std::string_view name) {
  static const auto* const words =
      new absl::flat_hash_set<std::string_view>(absl::StrSplit(kQuotedWords, ' '));
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
  return name.empty() || absl::ascii_isdigit(name[0]) || !std::ranges::all_of(name, plain) ||
         words->contains(absl::AsciiStrToLower(name));
}

void SpellOrder(std::string_view lead, const OrderBy& order, Spelling& out) {
  for (const auto& [value, descending, nulls_first] : order) {
    out.emplace_back(absl::StrCat(value == order[0].value ? lead : ", "));
    out.emplace_back(value);
    if (descending.has_value()) out.emplace_back(*descending ? " DESC" : " ASC");
    if (nulls_first.has_value()) out.emplace_back(*nulls_first ? " NULLS FIRST" : " NULLS LAST");
  }
}

void SpellBound(const FrameBound& bound, Spelling& out) {
  if (bound.side == FrameBound::Side::kCurrent) {
    out.emplace_back("CURRENT ROW");
    return;
  }
  out.push_back(bound.distance != nullptr ? Spelling::value_type(bound.distance) : "UNBOUNDED");
  out.emplace_back(bound.side == FrameBound::Side::kPreceding ? " PRECEDING" : " FOLLOWING");
}

void SpellWindow(const WindowSpec& window, Spelling& out) {
  out.emplace_back(" OVER (");
  const size_t start = out.size();
  const auto word = [&](std::string_view text) {
    return absl::StrCat(out.size() > start ? " " : "", text);
  };
  if (!window.base.text.empty()) out.emplace_back(window.base.text);
  if (!window.partition.empty()) out.emplace_back(word("PARTITION BY "));
  SpellList(window.partition, out);
  SpellOrder(word("ORDER BY "), window.order, out);
  if (window.frame.has_value()) {
    const auto& [span, by_rows, first, last] = *window.frame;
    const bool from_edge = first.side == FrameBound::Side::kPreceding && first.distance == nullptr;
    if (by_rows || !from_edge || last.side != FrameBound::Side::kCurrent) {
      const bool whole = from_edge && last.distance == nullptr;
      out.emplace_back(word(by_rows || whole ? "ROWS BETWEEN " : "RANGE BETWEEN "));
      SpellBound(first, out);
      out.emplace_back(" AND ");
      SpellBound(last, out);
    }
  }
  out.emplace_back(")");
}

void Print(const Expr& value, int depth, std::string& out) {
  // A simple CASE repeats its operand, so a name can grow exponentially.
  constexpr size_t kMostBytes = size_t{1} << 20;
  if (depth > kMaxNesting) FailTooDeep(value.span);
  if (out.size() > kMostBytes) return;
  for (const auto& part : value.spelling) {
    if (const auto* text = std::get_if<std::string>(&part)) {
      out += *text;
    } else {
      Print(*std::get<const Expr*>(part), depth + 1, out);
    }
  }
}

}  // namespace

std::string QuoteName(std::string_view name) {
  if (!NeedsQuotes(name)) return std::string(name);
  return absl::StrCat("\"", absl::StrReplaceAll(name, {{"\"", "\"\""}}), "\"");
}

std::string QuoteString(std::string_view text) {
  return absl::StrCat("'", absl::StrReplaceAll(text, {{"'", "''"}}), "'");
}

std::string SpellNumber(std::string_view digits) {
  double value = 0;
  if (digits.find_first_of("eE") != std::string_view::npos && absl::SimpleAtod(digits, &value)) {
    const bool fixed = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e16);
    std::array<char, 32> buffer;
    const std::string text(buffer.data(), std::to_chars(buffer.begin(), buffer.end(), value,
                                                        fixed ? std::chars_format::fixed
                                                              : std::chars_format::scientific)
                                              .ptr);
    return fixed && !text.contains('.') ? text + ".0" : text;
  }
  if (digits.ends_with('.')) digits.remove_suffix(1);
  while (digits.size() > 1 && digits[0] == '0' && digits[1] != '.') digits.remove_prefix(1);
  return std::string(digits);
}

void SpellList(const Exprs& values, Spelling& out) {
  for (size_t i = 0; i < values.size(); ++i) {
    if (i > 0) out.emplace_back(", ");
    out.emplace_back(values[i]);
  }
}

Spelling SpellCall(std::string function, const Exprs& arguments, const CallClauses& clauses) {
  Spelling out = {std::move(function), clauses.distinct ? "(DISTINCT " : "("};
  SpellList(arguments, out);
  SpellOrder(" ORDER BY ", clauses.order, out);
  out.emplace_back(")");
  if (clauses.filter != nullptr) out.append_range(Spelling{" FILTER (WHERE ", clauses.filter, ")"});
  if (clauses.over.has_value()) SpellWindow(*clauses.over, out);
  return out;
}

std::string ColumnName(const Expr& value) {
  if (value.kind == Expr::Kind::kColumn) return value.path.back().text;
  std::string name;
  Print(value, 0, name);
  return name;
}

}  // namespace weir::sql
